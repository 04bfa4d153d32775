// How the classes that figures/ gives to nodes and edges look, in the page's current theme.
window.glassgraph.graphStyle = () => {
  const theme = getComputedStyle(document.documentElement);
  const colour = (name) => theme.getPropertyValue(`--${name}`).trim();
  const line = (name) => ({ "line-color": colour(name), "target-arrow-color": colour(name) });
  const arrow = { "curve-style": "bezier", "control-point-step-size": 16, "target-arrow-shape": "triangle" };
  const dashed = { "line-style": "dashed", "line-dash-pattern": [6, 4] };
  // The labels that matter stay readable when a large neighbourhood is zoomed out to fit.
  const readable = (size) => (node) => (node.hasClass("lit") ? size : size * Math.max(1, 0.9 / node.cy().zoom()));
  // The more edges a whole graph has, the fainter each is, or together they would bury the nodes and the rationale.
  const farOpacity = (edge) => edge.data("opacity") ?? 1;
  const rules = {
    node: {
      width: "data(size)",
      height: "data(size)",
      shape: "data(shape)",
      "z-index": 1,
      "background-color": "data(colour)",
      color: colour("text"),
      "font-family": theme.fontFamily,
      "font-size": 12,
      "min-zoomed-font-size": 6,
      "text-valign": "top",
      "text-margin-y": -3,
      "text-outline-color": colour("card"),
      "text-outline-width": 2,
    },
    "node.bulk": { "background-opacity": 0.4, "z-index": 0 },
    "node.rationale, node.outside": { label: "data(label)" },
    "node.outside": { "background-opacity": 0.45, color: colour("muted") },
    "node.rationale": { "z-index": 2, "font-size": readable(12) },
    "node[side = 'bottom']": { "text-valign": "bottom", "text-margin-y": 3 },
    "node[side = 'left']": { "text-valign": "center", "text-halign": "left", "text-margin-x": -4, "text-margin-y": 0 },
    "node[side = 'right']": { "text-valign": "center", "text-halign": "right", "text-margin-x": 4, "text-margin-y": 0 },
    "node.common": { "border-width": 4, "border-color": colour("accent") },
    "node.edited": { "border-width": 3, "border-style": "dashed", "border-color": colour("good") },
    "node.explained": {
      "border-width": 3,
      "border-color": colour("text"),
      "underlay-color": colour("accent"),
      "underlay-opacity": 0.2,
      "underlay-padding": 8,
      "underlay-shape": "ellipse",
      "font-size": readable(14),
      "font-weight": "bold",
      "z-index": 3,
    },
    "node.named": { label: "data(label)", "font-size": readable(12), "min-zoomed-font-size": 0 },
    "node.atom": {
      width: 52,
      height: 52,
      label: "data(label)",
      color: "#1c2230",
      "font-size": 24,
      "font-weight": 600,
      "min-zoomed-font-size": 0,
      "text-valign": "center",
      "text-margin-y": 0,
      "text-outline-width": 0,
    },
    "node.atom[name = 'H']": { width: 32, height: 32, "font-size": 16 },
    // Large enough to be found when the whole graph is in view.
    "node.explained.lit": {
      "underlay-padding": "data(halo)",
      "underlay-opacity": 0.45,
      "font-size": "data(halo)",
      "text-outline-width": 6,
      "min-zoomed-font-size": 0,
    },
    edge: { width: 1, "z-index": 1, "curve-style": "straight", ...line("dropped") },
    "edge.far": { "curve-style": "haystack", "haystack-radius": 0, "line-opacity": farOpacity, events: "no" },
    "edge.read": { "line-opacity": 0.5, ...line("retained") },
    "edge.retained": { width: 1.6, "z-index": 2, ...line("retained") },
    "edge.retained.near": { width: 1.2, "line-opacity": 0.7, "arrow-scale": 0.7, ...arrow },
    "edge.retained.far": { width: 3, "line-opacity": farOpacity },
    "edge.rationale": { width: "data(width)", "arrow-scale": 0.8, "z-index": 3, ...arrow, ...line("text") },
    "edge.rationale.lit": { width: (edge) => edge.data("width") * edge.data("scale") },
    "edge.supplier": { width: 2.5, "line-opacity": 0.6, ...line("retained") },
    "edge.atom": { width: 4, events: "no", ...line("retained") },
    "edge.atom.multiple": { "source-endpoint": "data(shift)", "target-endpoint": "data(shift)", width: 3.5 },
    "edge.directed": arrow,
    "edge.tied": { "target-arrow-shape": "none" },
    "edge.evidence": {
      width: 1.8,
      "curve-style": "bezier",
      "control-point-step-size": 36,
      label: "data(label)",
      color: colour("muted"),
      "font-size": 12,
      "text-outline-color": colour("card"),
      "text-outline-width": 2,
    },
    "edge.asked": { width: 4, "curve-style": "bezier", "control-point-step-size": 36, "z-index": 3, ...dashed, ...line("accent") },
    "edge.shared": dashed,
    "edge.band": { width: 20, "line-cap": "round", "z-index": 0, events: "no", ...line("truth") },
    "edge.band.atom": { width: 38 },
    "edge.truth.far": { "underlay-color": colour("truth"), "underlay-opacity": 1, "underlay-padding": 7 },
    // edge_picker.js finds these under the pointer. The two ways between a pair of nodes lie well apart.
    "edge.editable.near": { events: "no", "target-arrow-shape": "none" },
    "edge.editable.near.directed": { ...arrow, "control-point-step-size": 36, "arrow-scale": 1 },
    "edge.editable.dropped": { width: 2, "line-opacity": 0.45, ...line("retained") },
    "edge.editable.added": { width: 3.5, "line-opacity": 1, ...line("good") },
    "edge.editable.removed": { width: 2.5, ...dashed, ...line("bad") },
    "edge.aimed": { "underlay-color": colour("accent"), "underlay-opacity": 0.45, "underlay-padding": 8, "z-index": 4 },
  };
  return Object.entries(rules).map(([selector, style]) => ({ selector, style }));
};
