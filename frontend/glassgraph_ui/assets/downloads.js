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
