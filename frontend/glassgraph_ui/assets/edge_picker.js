// Editing on the picture: the edge nearest to the pointer is marked, and a click acts on the marked one.
//
// Cytoscape's own hit test prefers the edge that lies on top, which need not be the nearest.
(() => {
  const REACH_PIXELS = 10;
  const CURVE_PIECES = 12;
  const { glassgraph } = window;

  // The edge as a line through points. A bent one is a quadratic curve with one control point.
  function pathOf(edge) {
    const start = edge.sourceEndpoint();
    const end = edge.targetEndpoint();
    const bend = edge.controlPoints()?.[0];
    if (!bend) return [start, end];
    return Array.from({ length: CURVE_PIECES + 1 }, (_, piece) => {
      const t = piece / CURVE_PIECES;
      const along = (axis) => (1 - t) ** 2 * start[axis] + 2 * t * (1 - t) * bend[axis] + t ** 2 * end[axis];
      return { x: along("x"), y: along("y") };
    });
  }

  function distanceToSegment(point, start, end) {
    const dx = end.x - start.x;
    const dy = end.y - start.y;
    const projected = ((point.x - start.x) * dx + (point.y - start.y) * dy) / (dx ** 2 + dy ** 2 || 1);
    const t = Math.min(Math.max(projected, 0), 1);
    return Math.hypot(point.x - start.x - t * dx, point.y - start.y - t * dy);
  }

  function nearestEdge(cy, point) {
    let nearest = null;
    let least = REACH_PIXELS / cy.zoom();
    for (const edge of cy.edges(".editable")) {
      const path = pathOf(edge);
      const distance = Math.min(...path.slice(1).map((end, k) => distanceToSegment(point, path[k], end)));
      if (distance < least) {
        nearest = edge;
        least = distance;
      }
    }
    return nearest;
  }

  glassgraph.pickEdges = ({ cy }) => {
    function aim({ target, position, renderedPosition }) {
      const edge = target === cy ? nearestEdge(cy, position) : null;
      const wasAimed = cy.edges(".aimed").removeClass("aimed").nonempty();
      edge?.addClass("aimed");
      if (target === cy && (edge || wasAimed)) {
        glassgraph.showTooltip(cy, edge?.data("about"), renderedPosition);
        cy.container().style.cursor = edge ? "pointer" : "";
      }
      return edge;
    }

    cy.on("mousemove", aim);
    cy.on("tap", (event) => {
      const edge = aim(event);
      if (!edge) return;
      glassgraph.showTooltip(cy, "");
      glassgraph.edit(JSON.parse(edge.data("step")));
    });
    cy.container().addEventListener("mouseleave", () => {
      cy.edges(".aimed").removeClass("aimed");
      glassgraph.showTooltip(cy, "");
    });
  };
})();
