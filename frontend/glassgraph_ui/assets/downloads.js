// "Copy as curl", and a picture as PNG.
document.addEventListener("click", async (event) => {
  const button = event.target.closest("[data-curl]");
  if (!button) return;
  const shell = document.getElementById("shell").dataset;
  const api = shell.api.startsWith("http") ? shell.api : location.origin + shell.api;
  const token = shell.token ? ' -H "Authorization: Bearer $GLASSGRAPH_TOKEN"' : "";
  const { curl, body } = button.dataset;
  const sent = body ? ` -H 'content-type: application/json' -d '${body.replaceAll("'", "\\u0027")}'` : "";
  const command = `curl '${`${api}/api/v1/${curl}`.replaceAll("'", "%27")}'${token}${sent}`;
  try {
    await navigator.clipboard.writeText(command);
  } catch {
    // Browsers offer the clipboard on HTTPS and loopback only.
    prompt("Copy this command:", command);
    return;
  }
  button.classList.add("copied");
  setTimeout(() => button.classList.remove("copied"), 1200);
});

// The link leads to the service's SVG, which is drawn at twice its size.
document.addEventListener("click", async (event) => {
  const link = event.target.closest("a[download$='.png']");
  if (!link) return;
  event.preventDefault();
  const image = Object.assign(new Image(), { src: link.href });
  await image.decode();
  const canvas = Object.assign(document.createElement("canvas"), { width: 2 * image.width, height: 2 * image.height });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  Object.assign(document.createElement("a"), { href: canvas.toDataURL(), download: link.download }).click();
});

// What-if and the whole graph are drawn only here, so their picture is taken from the canvas, above the card's legend.
document.addEventListener("click", async ({ target }) => {
  const button = target.closest("[data-picture]");
  if (!button) return;
  const card = button.closest(".card");
  const { color, backgroundColor, fontFamily } = getComputedStyle(card);
  const { cy } = window.glassgraph.page.drawings.graph;
  const picture = await createImageBitmap(await cy.png({ output: "blob-promise", scale: 2 }));
  const [origin, legend] = [".canvas", ".legend"].map((part) => card.querySelector(part).getBoundingClientRect());
  const size = { width: 2 * origin.width, height: 2 * (legend.bottom - origin.top) };
  const canvas = Object.assign(document.createElement("canvas"), size);
  const pen = Object.assign(canvas.getContext("2d"), { fillStyle: backgroundColor, font: `11px ${fontFamily}`, textBaseline: "middle" });
  pen.fillRect(0, 0, size.width, size.height);
  pen.setTransform(2, 0, 0, 2, -2 * origin.left, -2 * origin.top);
  pen.drawImage(picture, origin.left, origin.top, origin.width, origin.height);
  for (const part of card.querySelectorAll(".keys *")) {
    const { left, top, width, height } = part.getBoundingClientRect();
    const look = getComputedStyle(part);
    pen.fillStyle = part.matches(".dot") ? look.backgroundColor : part.matches(".line") ? look.borderTopColor : color;
    const dashes = look.borderTopStyle === "dashed" ? [0, 0.4, 0.8].map((at) => [at, 0.25]) : [[0, 1]];
    if (part.matches(".dot, .line")) for (const [at, length] of dashes) pen.fillRect(left + at * width, top, length * width, height);
    else if (part.lastChild instanceof Text) pen.fillText(part.lastChild.data, left + width - pen.measureText(part.lastChild.data).width, top + height / 2);
  }
  Object.assign(document.createElement("a"), { href: canvas.toDataURL(), download: button.dataset.picture }).click();
});
