// Saves a drawing as SVG or PNG, under its title and above the legend that the page shows.
(() => {
  const SVG = "http://www.w3.org/2000/svg";
  const WIDTH = 900;
  const MOST_HEIGHT = 700;
  const MARGIN = 24;
  const LINE_HEIGHT = 22;
  const FONT_SIZE = 13;
  const PNG_SCALE = 2;
  const ruler = document.createElement("canvas").getContext("2d");

  function add(parent, tag, attributes, text = "") {
    const element = parent.appendChild(document.createElementNS(SVG, tag));
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    // XML has no way to write most control characters.
    element.textContent = text.replace(/[\0-\x1f]/g, " ");
    return element;
  }

  // Adds the graph from `top` down, and returns where it ends.
  function addGraph(picture, cy, top) {
    const graph = new DOMParser().parseFromString(cy.svg({ full: true }), "image/svg+xml").documentElement;
    const [width, height] = ["width", "height"].map((side) => Number(graph.getAttribute(side)));
    const shownHeight = Math.min((height * (WIDTH - 2 * MARGIN)) / width, MOST_HEIGHT, 2 * height);
    const frame = { x: MARGIN, y: top, width: WIDTH - 2 * MARGIN, height: shownHeight };
    add(picture, "svg", { ...frame, viewBox: `0 0 ${width} ${height}` }).append(...graph.childNodes);
    return top + shownHeight;
  }

  function addSwatch(picture, swatch, x, y) {
    const style = getComputedStyle(swatch);
    if (swatch.matches(".dot")) {
      const radius = swatch.matches(".ellipse") ? 6 : 1;
      add(picture, "rect", { x: x + 6, y: y - 6, width: 12, height: 12, rx: radius, fill: style.backgroundColor });
      return;
    }
    const stroke = { stroke: style.borderTopColor, "stroke-width": parseFloat(style.borderTopWidth) };
    const dashes = style.borderTopStyle === "solid" ? "none" : "5 3";
    add(picture, "line", { x1: x, x2: x + 18, y1: y, y2: y, ...stroke, "stroke-dasharray": dashes });
  }

  // Adds each row of the legend from `top` down, and returns where they end.
  function addLegend(picture, legend, top) {
    let y = top;
    for (const row of legend.querySelectorAll(".keys")) {
      let x = MARGIN;
      y += LINE_HEIGHT;
      for (const entry of row.children) {
        const swatch = entry.querySelector(".dot, .line");
        const indent = swatch ? 24 : 0;
        const width = indent + ruler.measureText(entry.textContent).width + 16;
        if (x > MARGIN && x + width > WIDTH - MARGIN) {
          x = MARGIN;
          y += LINE_HEIGHT;
        }
        if (swatch) addSwatch(picture, swatch, x, y - 4);
        add(picture, "text", { x: x + indent, y }, entry.textContent);
        x += width;
      }
    }
    return y;
  }

  function compose({ cy, scene }) {
    const theme = getComputedStyle(document.documentElement);
    const canvas = cy.container().closest(".canvas");
    ruler.font = `${FONT_SIZE}px ${theme.fontFamily}`;
    const picture = document.createElementNS(SVG, "svg");
    picture.setAttribute("font-family", theme.fontFamily);
    picture.setAttribute("font-size", FONT_SIZE);
    picture.setAttribute("fill", theme.getPropertyValue("--text"));
    add(picture, "rect", { width: "100%", height: "100%", fill: theme.getPropertyValue("--card") });
    let y = MARGIN + 10;
    add(picture, "text", { x: MARGIN, y, "font-size": 17, "font-weight": 650 }, scene.title);
    for (const line of [scene.subtitle, canvas.querySelector(".note").textContent].filter(Boolean)) {
      y += LINE_HEIGHT;
      add(picture, "text", { x: MARGIN, y, fill: theme.getPropertyValue("--muted") }, line);
    }
    y = addGraph(picture, cy, y + MARGIN);
    y = addLegend(picture, canvas.closest(".side:has(.keys), .card"), y + MARGIN / 2);
    picture.setAttribute("width", WIDTH);
    picture.setAttribute("height", Math.ceil(y + MARGIN));
    return new Blob([new XMLSerializer().serializeToString(picture)], { type: "image/svg+xml" });
  }

  async function rasterise(svg) {
    const image = new Image();
    image.src = URL.createObjectURL(svg);
    await image.decode();
    const canvas = new OffscreenCanvas(PNG_SCALE * image.width, PNG_SCALE * image.height);
    canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
    URL.revokeObjectURL(image.src);
    return canvas.convertToBlob();
  }

  document.addEventListener("click", async ({ target }) => {
    const format = target.closest("[data-picture]")?.dataset.picture;
    const drawing = format && window.glassgraph.drawingAt(target);
    if (!drawing?.cy?.nodes().length || drawing.cy.container().ariaBusy) return;
    const link = document.createElement("a");
    link.download = `${drawing.scene.stem}.${format}`;
    const svg = compose(drawing);
    link.href = URL.createObjectURL(format === "svg" ? svg : await rasterise(svg));
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 10_000);
  });
})();
