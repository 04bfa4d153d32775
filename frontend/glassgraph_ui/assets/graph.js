// Paints scenes into Cytoscape by changing only what differs, so that zoom and dragged nodes survive.
(() => {
  const FIT_ZOOM = 1.5;
  // The whole graph is spread so that each node has about this much room.
  const SPACING = 90;
  const instance = () => document.getElementById("graph")?._cyreg?.cy;

  function stylesheet() {
    const theme = getComputedStyle(document.documentElement);
    const colour = (name) => theme.getPropertyValue(`--${name}`).trim();
    const line = (name) => ({ "line-color": colour(name), "target-arrow-color": colour(name) });
    const arrow = { "curve-style": "bezier", "control-point-step-size": 16, "target-arrow-shape": "triangle" };
    const rules = {
      node: {
        width: "data(size)",
        height: "data(size)",
        shape: "data(shape)",
        "background-color": "data(colour)",
        color: colour("text"),
        "font-family": theme.fontFamily,
        "font-size": 11,
        "min-zoomed-font-size": 6,
        "text-valign": "top",
        "text-margin-y": -3,
        "text-outline-color": colour("card"),
        "text-outline-width": 2,
      },
      "node.rationale, node.outside": { label: "data(label)" },
      "node.outside": { "background-opacity": 0.45, color: colour("muted") },
      "node.rationale": { "z-index": 2 },
      "node.explained": {
        "border-width": 3,
        "border-color": colour("text"),
        "underlay-color": colour("accent"),
        "underlay-opacity": 0.2,
        "underlay-padding": 8,
        "underlay-shape": "ellipse",
        "font-size": 13,
        "font-weight": "bold",
        "text-margin-y": -8,
        "z-index": 3,
      },
      "node.supplier": { label: "data(label)", "font-size": 16, "min-zoomed-font-size": 0 },
      "node.atom": {
        label: "data(label)",
        color: "#1c2230",
        "font-size": 24,
        "font-weight": 600,
        "min-zoomed-font-size": 0,
        "text-valign": "center",
        "text-margin-y": 0,
        "text-outline-width": 0,
      },
      // Large enough to be found when the whole graph is in view.
      "node.explained.lit": { "underlay-padding": "data(halo)", "underlay-opacity": 0.35 },
      edge: { width: 1, "curve-style": "straight", ...line("dropped") },
      "edge.far": { "curve-style": "haystack", "haystack-radius": 0, events: "no" },
      "edge.retained": { width: 1.6, "z-index": 1, ...line("retained") },
      "edge.retained.near": { width: 1.2, "line-opacity": 0.7, "arrow-scale": 0.7, ...arrow },
      "edge.retained.far": { width: 4 },
      "edge.rationale": { width: "data(width)", "arrow-scale": 0.8, "z-index": 2, ...arrow, ...line("text") },
      "edge.link": { width: 2.5, "line-opacity": 0.6, ...line("retained") },
      "edge.bond": { width: 4, events: "no", ...line("retained") },
      "edge.bond.multiple": { "curve-style": "bezier", "control-point-step-size": 20, width: 3.5 },
      "node.atom.hydrogen": { "font-size": 16 },
      "edge.directed": arrow,
      "edge.shared": { "line-style": "dashed", "line-dash-pattern": [6, 4] },
      "edge.truth": { "underlay-color": colour("truth"), "underlay-opacity": 1, "underlay-padding": 7 },
      "edge.truth.bond": { "underlay-padding": 16 },
    };
    return Object.entries(rules).map(([selector, style]) => ({ selector, style }));
  }

  function fit(cy) {
    cy.resize();
    cy.fit(undefined, 26);
    if (cy.zoom() > FIT_ZOOM) cy.zoom(FIT_ZOOM).center();
  }

  function adopt(cy, page) {
    // The Dash wrapper would copy every element back into its props on each of these.
    cy.removeListener("add remove dragfree tap mouseover mouseout viewport resize");
    cy.style(stylesheet());
    const tooltip = document.getElementById("tooltip");
    cy.on("tap", "node", ({ target }) => target.hasClass("atom") || page.pick(target.data("node")));
    cy.on("mouseover", "node, edge", ({ target, renderedPosition: { x, y } }) => {
      tooltip.textContent = target.data("about");
      tooltip.hidden = false;
      tooltip.style.left = `${Math.max(Math.min(x + 14, cy.width() - tooltip.offsetWidth), 0)}px`;
      tooltip.style.top = `${Math.min(y + 14, cy.height() - tooltip.offsetHeight)}px`;
      cy.container().style.cursor = target.isNode() && !target.hasClass("atom") ? "pointer" : "";
    });
    cy.on("mouseout tapstart viewport", () => {
      tooltip.hidden = true;
      cy.container().style.cursor = "";
    });
    // The canvas follows the panels around it, until the reader chooses a zoom.
    const drawing = (page.drawing = { cy });
    cy.on("dragpan scrollzoom pinchzoom", () => (drawing.moved = true));
    new ResizeObserver(() => cy.destroyed() || drawing.moved || fit(cy)).observe(cy.container());
  }

  // Adds the element or brings it up to date. One that is already there stays where it is.
  function put(cy, { data, classes, position }) {
    const existing = cy.getElementById(data.id);
    if (existing.empty()) return cy.add({ data: { ...data }, classes, position: position && { ...position } });
    const { id, source, target, ...looks } = data;
    // Even an equal value would make Cytoscape work out the element's style again.
    const same = Object.entries(looks).every(([name, value]) => existing.data(name) === value);
    if (same && existing.classes().length === classes.length && classes.every((name) => existing.hasClass(name))) return existing;
    return existing.data(looks).classes(classes);
  }

  function paintNear({ cy }, scene) {
    const wanted = new Set([...scene.nodes, ...scene.edges].map((one) => one.data.id));
    cy.remove(cy.elements().filter((one) => !wanted.has(one.id())));
    for (const node of scene.nodes) put(cy, node);
    for (const edge of scene.edges) put(cy, { ...edge, classes: [...edge.classes, "near"] });
  }

  function buildWhole(drawing, { id, name: shown, x, y, predicted, classes, source, target, ground_truth: truth }) {
    const side = SPACING * Math.sqrt(id.length);
    const nodes = id.map((node, k) => {
      const { name, ...look } = classes[predicted[k]];
      const about = `Node ${node}${shown ? `: ${shown[k]}` : ""}\nPredicted ${name} with everything kept`;
      const position = { x: x[k] * side, y: y[k] * side };
      return { data: { id: `n${node}`, node, size: 19, halo: side / 40, about, ...look }, classes: [], position };
    });
    const edges = source.map((from, k) => ({
      data: { id: JSON.stringify([id[from], id[target[k]]]), source: `n${id[from]}`, target: `n${id[target[k]]}` },
      classes: truth?.[k] ? ["far", "truth"] : ["far"],
    }));
    drawing.cy.add(structuredClone([...nodes, ...edges]));
    drawing.plain = new Map([...nodes, ...edges].map((one) => [one.data.id, one]));
    drawing.edges = drawing.cy.edges().toArray();
    drawing.lit = [];
  }

  function paintWhole(drawing, scene) {
    const { cy, plain, edges } = drawing;
    for (const id of drawing.lit) put(cy, plain.get(id));
    const retained = new Set(scene.retained);
    edges.forEach((edge, k) => {
      if (edge.hasClass("retained") !== retained.has(k)) edge.toggleClass("retained");
    });
    const lit = [...scene.nodes, ...scene.edges].filter((one) => one.classes.includes("rationale") && plain.has(one.data.id));
    for (const one of lit) put(cy, { ...one, classes: [...one.classes, "lit"] });
    drawing.lit = lit.map((one) => one.data.id);
  }

  const subject = ({ view, node }) => (view === "whole" ? "whole" : `near ${node}`);

  window.glassgraphDrawing = {
    // Every place that a node of this neighbourhood has had, also if the reader dragged it there.
    places({ drawing }, ask) {
      if (ask.view === "whole" || drawing?.subject !== subject(ask)) return {};
      for (const node of drawing.cy.nodes()) drawing.places.set(node.data("node"), [node.position("x"), node.position("y")]);
      return Object.fromEntries(drawing.places);
    },

    paint(page) {
      const cy = instance();
      if (!cy) return void requestAnimationFrame(() => window.glassgraphDrawing.paint(page));
      if (page.drawing?.cy !== cy) adopt(cy, page);
      const { drawing, scene, backdrop } = page;
      const whole = scene.ask.view === "whole";
      const next = scene.failed || (whole && !backdrop) ? null : subject(scene.ask);
      const changed = next !== drawing.subject;
      cy.batch(() => {
        if (changed) {
          cy.remove(cy.elements());
          Object.assign(drawing, { subject: next, places: new Map(), moved: false });
          if (next && whole) buildWhole(drawing, backdrop);
        }
        if (next) (whole ? paintWhole : paintNear)(drawing, scene);
      });
      // Another feature has other suppliers, which may lie outside the view.
      if (changed || (scene.ask.feature !== drawing.feature && !drawing.moved)) fit(cy);
      drawing.feature = scene.ask.feature;
      const { node, budget, view, feature } = scene.ask;
      if (next) Object.assign(cy.container().dataset, { shown: node, budget, mode: view ?? "near", traced: feature ?? "" });
    },
  };

  function download(kind) {
    const cy = instance();
    const options = { full: true, bg: getComputedStyle(document.documentElement).getPropertyValue("--card").trim() };
    const picture = kind === "png" ? cy.png({ ...options, output: "blob", maxWidth: 2400, maxHeight: 2400 }) : new Blob([cy.svg(options)], { type: "image/svg+xml" });
    const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(picture), download: `rationale.${kind}` });
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 10000);
  }

  document.addEventListener("click", (event) => {
    const kind = event.target.closest("[data-picture]")?.dataset.picture;
    if (kind && instance()?.nodes().length) download(kind);
  });
  window.addEventListener("themechange", () => instance()?.style(stylesheet()));
  document.addEventListener("click", (event) => event.target.closest("[data-action=fit]") && fit(instance()));
})();
