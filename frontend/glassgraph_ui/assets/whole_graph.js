// The whole-graph view. Its backdrop is built once; a budget then only toggles the classes that changed.
(() => {
  // Each node has about this much room.
  const SPACING = 90;
  // The total length of edge that stays clear to see, in pixels for each square pixel.
  const CLEAR_INK = 0.04;
  const { glassgraph } = window;

  function build(cy, { id: ids, name: names, x, y, predicted, classes, source, target, ground_truth: truth }) {
    const side = SPACING * Math.sqrt(ids.length);
    // A class that nearly all nodes have is drawn faintly, so that the others show.
    const bulk = classes.findIndex((_, code) => predicted.filter((one) => one === code).length > 0.8 * ids.length);
    const nodes = ids.map((node, k) => {
      const { name: className, ...look } = classes[predicted[k]];
      const title = names && names[k] !== node ? `${names[k]} (${node})` : `Node ${node}`;
      const about = `${title}\nPredicted ${className} with everything kept`;
      const position = { x: x[k] * side, y: y[k] * side };
      const isBulk = predicted[k] === bulk;
      const size = Math.max(19, side / (bulk < 0 || isBulk ? 130 : 60));
      return { data: { id: `n${node}`, node, size, about, ...look }, classes: isBulk ? ["bulk"] : [], position };
    });
    // Each edge has the same share of the ink, so the long ones, which cross everything, are faint.
    const clearLength = (CLEAR_INK * side) / source.length;
    const edges = source.map((from, k) => {
      const to = target[k];
      const opacity = Math.min(1, clearLength / Math.hypot(x[from] - x[to], y[from] - y[to]));
      const data = { id: JSON.stringify([ids[from], ids[to]]), source: `n${ids[from]}`, target: `n${ids[to]}`, opacity };
      return { data, classes: truth?.[k] ? ["far", "truth"] : ["far"] };
    });
    cy.add(structuredClone([...nodes, ...edges]));
    const plain = new Map([...nodes, ...edges].map((element) => [element.data.id, element]));
    return { side, plain, edges: cy.edges().toArray(), lit: [] };
  }

  // A node that the sample left out goes beside a neighbour that it has, or else to the picture's corner.
  function placeGuest(cy, node, scene, { side }, turn) {
    const neighbours = scene.edges
      .filter(({ data }) => [data.source, data.target].includes(node.data.id))
      .map(({ data }) => cy.getElementById(data.source === node.data.id ? data.target : data.source));
    const anchor = neighbours.find((one) => one.nonempty())?.position() ?? { x: side / 20, y: side / 20 };
    const reach = Math.max(SPACING, side / 14);
    // The golden angle keeps any number of guests apart.
    return { x: anchor.x + reach * Math.cos(2.4 * turn), y: anchor.y + reach * Math.sin(2.4 * turn) };
  }

  glassgraph.paintWholeGraph = (drawing, backdrop) => {
    const { cy, scene } = drawing;
    const whole = (drawing.whole ??= build(cy, backdrop));
    for (const id of whole.lit) {
      if (whole.plain.has(id)) glassgraph.putElement(cy, whole.plain.get(id));
      else cy.getElementById(id).remove();
    }
    const retained = new Set(scene.retained);
    whole.edges.forEach((edge, k) => {
      if (edge.hasClass("retained") !== retained.has(k)) edge.toggleClass("retained");
    });

    const scale = Math.max(1, whole.side / 2000);
    const isLit = ({ classes }) => classes.includes("rationale") || classes.includes("explained");
    const nodes = scene.nodes.filter(isLit);
    nodes.forEach((node, turn) => {
      const position = whole.plain.has(node.data.id) ? null : placeGuest(cy, node, scene, whole, turn);
      const data = { ...node.data, size: node.data.size * scale, halo: Math.max(whole.side / 36, 16) };
      glassgraph.putElement(cy, { data, classes: [...node.classes, "lit"], position });
    });
    const isDrawn = (id) => cy.getElementById(id).nonempty();
    const edges = scene.edges.filter((edge) => isLit(edge) && isDrawn(edge.data.source) && isDrawn(edge.data.target));
    for (const edge of edges) glassgraph.putElement(cy, { data: { ...edge.data, scale }, classes: [...edge.classes, "lit"] });
    whole.lit = [...edges, ...nodes].map((element) => element.data.id);
  };
})();
