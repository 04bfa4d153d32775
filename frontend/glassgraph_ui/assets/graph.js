// Paints scenes into Cytoscape by changing only what differs, so that the zoom and dragged nodes survive.
//
// A drawing is what is known about one canvas: its Cytoscape instance, its scene, and where its nodes have been.
(() => {
  const MOST_ZOOM = 1.3;
  const SHORT_LABEL = 5;
  const SIDE_ANGLES = { top: -Math.PI / 2, bottom: Math.PI / 2, left: Math.PI, right: 0 };
  // Pixels that are left free for the labels and the notes.
  const FIT_PADDING = { x: 56, y: 40 };
  const { glassgraph } = window;

  const drawings = () => (glassgraph.page ? (glassgraph.page.drawings ??= {}) : {});
  const isWhole = (scene) => Boolean(scene?.retained);
  // Another subject starts from an empty canvas.
  const subjectOf = ({ view, node }) => (view === "whole" ? "whole" : `near ${node}`);

  // Every place that a node of this neighbourhood has had, also if the reader dragged it there.
  glassgraph.places = (state) => {
    const places = {};
    for (const drawing of Object.values(drawings())) {
      if (!drawing.cy || drawing.subject !== subjectOf(state) || isWhole(drawing.scene)) continue;
      for (const node of drawing.cy.nodes()) drawing.places.set(node.data("node"), [node.position("x"), node.position("y")]);
      Object.assign(places, Object.fromEntries(drawing.places));
    }
    return places;
  };

  // Without a scene, the canvas is emptied.
  glassgraph.paint = (id, scene, state) => {
    const drawing = (drawings()[id] ??= { id, places: new Map() });
    Object.assign(drawing, { scene, state });
    repaint(drawing);
  };

  function repaint(drawing) {
    if (drawings()[drawing.id] !== drawing) return;
    const cy = document.getElementById(drawing.id)?._cyreg?.cy;
    if (!cy) {
      requestAnimationFrame(() => repaint(drawing));
      return;
    }
    if (drawing.cy !== cy) adopt(drawing, cy);
    const { scene, state } = drawing;
    const { backdrop } = glassgraph.page;
    const isReady = scene && (!isWhole(scene) || (backdrop && !backdrop.failed));
    const subject = isReady ? (scene.subject ?? subjectOf(state)) : null;
    const isNewSubject = subject !== drawing.subject;
    cy.batch(() => {
      if (isNewSubject) {
        cy.remove(cy.elements());
        Object.assign(drawing, { subject, places: new Map(), wasMoved: false, whole: null });
      }
      if (isReady && isWhole(scene)) glassgraph.paintWholeGraph(drawing, backdrop);
      else if (isReady) paintNeighbourhood(cy, scene);
    });
    if (isNewSubject || (!drawing.wasMoved && !isWhole(scene) && !liesInside(cy))) fit(drawing);
    describe(drawing, isReady);
  }

  function paintNeighbourhood(cy, scene) {
    const wanted = new Set([...scene.nodes, ...scene.edges].map((element) => element.data.id));
    const gone = cy.remove(cy.elements().filter((element) => !wanted.has(element.id())));
    const hasSameShape = gone.empty() && cy.elements().length === wanted.size;
    for (const node of scene.nodes) glassgraph.putElement(cy, node);
    for (const edge of scene.edges) glassgraph.putElement(cy, { ...edge, classes: [...edge.classes, "near"] });
    if (!hasSameShape) cy.nodes().not(".atom").forEach(placeLabel);
  }

  // Puts a label on the side of its node that is furthest from any edge, where it hides no arrowhead.
  function placeLabel(node) {
    const centre = node.position();
    const directions = node.neighborhood("node").map((other) => {
      const { x, y } = other.position();
      return Math.atan2(y - centre.y, x - centre.x);
    });
    const crowding = (side) => Math.max(...directions.map((angle) => Math.cos(angle - SIDE_ANGLES[side])), -1);
    // A long label beside its node would reach the next one. A pair's ends have room there.
    const isEnd = node.connectedEdges(".asked").nonempty();
    const sides = node.data("label").length > SHORT_LABEL && !isEnd ? ["top", "bottom"] : Object.keys(SIDE_ANGLES);
    const side = sides.reduce((best, other) => (crowding(other) < crowding(best) - 0.2 ? other : best));
    if (node.data("side") !== side) node.data("side", side);
  }

  // Adds the element or brings it up to date. One that is already there stays where it is.
  glassgraph.putElement = (cy, { data, classes, position }) => {
    const existing = cy.getElementById(data.id);
    if (existing.empty()) {
      cy.add({ data: { ...data }, classes, position: position ? { ...position } : undefined });
      return;
    }
    const { id, source, target, ...looks } = data;
    // Even an equal value would make Cytoscape work out the element's style again.
    const hasLooks = Object.entries(looks).every(([name, value]) => existing.data(name) === value);
    const hasClasses = existing.classes().length === classes.length && classes.every((name) => existing.hasClass(name));
    if (!hasLooks || !hasClasses) existing.data(looks).classes(classes);
  };

  // Writes the texts that lie over the canvas, and notes on the element what it shows.
  function describe({ cy, scene, state }, isReady) {
    const canvas = cy.container().closest(".canvas");
    let note = scene?.note ?? "";
    if (isWhole(scene)) note = glassgraph.page.backdrop?.note ?? "Laying out the graph…";
    canvas.querySelector(".note").textContent = note;
    canvas.querySelector(".hint").textContent = scene?.hint ?? "";
    const marks = { shown: state.node, budget: state.budget, mode: state.view ?? "near", traced: state.feature };
    for (const [name, value] of Object.entries(marks)) cy.container().dataset[name] = isReady ? (value ?? "") : "";
  }

  // The two canvases of a pair, or else the one.
  function companions(drawing) {
    const pair = drawing.cy.container().closest(".sides");
    return Object.values(drawings()).filter((other) => other === drawing || (other.cy && pair?.contains(other.cy.container())));
  }

  function fit(drawing) {
    const { cy } = drawing;
    const filled = companions(drawing).filter((one) => one.cy.nodes().length);
    if (!filled.length) return;
    const boxes = filled.map((one) => one.cy.elements().boundingBox({ includeLabels: false }));
    const [x1, y1] = ["x1", "y1"].map((side) => Math.min(...boxes.map((box) => box[side])));
    const [x2, y2] = ["x2", "y2"].map((side) => Math.max(...boxes.map((box) => box[side])));
    cy.resize();
    // An atom's label lies inside it.
    const sidePadding = cy.nodes(".atom").nonempty() ? FIT_PADDING.x / 4 : FIT_PADDING.x;
    const width = Math.max(cy.width() - 2 * sidePadding, 1);
    const height = Math.max(cy.height() - 2 * FIT_PADDING.y, 1);
    const zoom = Math.min(width / (x2 - x1), height / (y2 - y1), MOST_ZOOM);
    cy.viewport({ zoom, pan: { x: (cy.width() - zoom * (x1 + x2)) / 2, y: (cy.height() - zoom * (y1 + y2)) / 2 } });
    // The size of labels follows the zoom.
    if (!isWhole(drawing.scene)) for (const one of filled) one.cy.style().update();
  }

  function liesInside(cy) {
    const view = cy.extent();
    const isInside = ({ x, y }) => view.x1 < x && x < view.x2 && view.y1 < y && y < view.y2;
    return cy.nodes().every((node) => isInside(node.position()));
  }

  glassgraph.showTooltip = (cy, text, position) => {
    const tooltip = cy.container().closest(".canvas").querySelector(".tooltip");
    tooltip.hidden = !text;
    if (!text) return;
    tooltip.textContent = text;
    tooltip.style.left = `${Math.max(Math.min(position.x + 14, cy.width() - tooltip.offsetWidth), 0)}px`;
    tooltip.style.top = `${Math.min(position.y + 14, cy.height() - tooltip.offsetHeight)}px`;
  };

  function adopt(drawing, cy) {
    drawing.cy = cy;
    // The Dash wrapper would copy every element back into its props on each of these.
    cy.removeListener("add remove dragfree tap mouseover mouseout viewport resize");
    cy.style(glassgraph.graphStyle());
    const container = cy.container();
    // The part of the state that a click on a node sets, if any.
    const { picks } = container.closest(".canvas").dataset;
    cy.on("tap", "node", ({ target }) => picks && glassgraph.change({ [picks]: target.data("node") }));
    cy.on("mouseover", "node, edge", ({ target, renderedPosition }) => {
      glassgraph.showTooltip(cy, target.data("about"), renderedPosition);
      container.style.cursor = picks && target.isNode() ? "pointer" : "";
    });
    cy.on("mouseout tapstart viewport", () => {
      glassgraph.showTooltip(cy, "");
      container.style.cursor = "";
    });
    cy.on("viewport", () => followViewport(drawing));
    cy.on("drag", "node", ({ target }) => {
      for (const other of companions(drawing)) other.cy.getElementById(target.id()).position(target.position());
    });
    // The picture follows the size of its canvas, until the reader chooses a zoom.
    cy.on("dragpan scrollzoom pinchzoom", () => companions(drawing).forEach((one) => (one.wasMoved = true)));
    new ResizeObserver(() => {
      if (!cy.destroyed() && !drawing.wasMoved) fit(drawing);
    }).observe(container);
    glassgraph.pickEdges(drawing);
  }

  function followViewport(drawing) {
    const viewport = { zoom: drawing.cy.zoom(), pan: { ...drawing.cy.pan() } };
    for (const { cy } of companions(drawing)) {
      if (JSON.stringify({ zoom: cy.zoom(), pan: cy.pan() }) !== JSON.stringify(viewport)) cy.viewport(viewport);
    }
  }

  glassgraph.on("signal:backdrop", (backdrop) => {
    glassgraph.page.backdrop = backdrop;
    Object.values(drawings()).forEach(repaint);
  });

  window.addEventListener("themechange", () => {
    for (const { cy } of Object.values(drawings())) cy?.style(glassgraph.graphStyle());
  });

  document.addEventListener("click", ({ target }) => {
    const drawing = target.closest("[data-action=fit]") && drawings()[target.closest(".canvas").dataset.canvas];
    if (drawing?.cy) fit(drawing);
  });
})();
