// The edits of the What-if page. They are the part `edits` of the state, as the JSON that the API takes.
//
// A step is `{ add: {kind: [entries]} }` or `{ drop: {kind: [entries]} }`, where a kind is a list of `Edits`;
// or `{ replace: edits }`.
// Steps are applied here, to the latest state, so that quick clicks cannot overwrite each other.
(() => {
  const { glassgraph } = window;

  function currentEdits() {
    try {
      return JSON.parse(glassgraph.page.state.edits ?? "{}");
    } catch {
      return {};
    }
  }

  // Two entries are the same edit if they concern the same edge with the same values, or the same cell.
  const identity = ({ source, target, node, column, values = {} }) =>
    JSON.stringify([[source, target, node, column].map(String), values]);

  // Each of the others takes out one entry, since the same transfer can be added twice.
  function without(entries = [], others) {
    const left = [...entries];
    for (const other of others) {
      const place = left.findLastIndex((entry) => identity(entry) === identity(other));
      if (place >= 0) left.splice(place, 1);
    }
    return left;
  }

  function store(edits) {
    const filled = Object.entries(edits).filter(([, entries]) => entries.length);
    glassgraph.change({ edits: filled.length ? JSON.stringify(Object.fromEntries(filled)) : null });
  }

  glassgraph.edit = ({ add = {}, drop = {}, replace }) => {
    const { page } = glassgraph;
    if (!page) return;
    const earlier = page.state.edits;
    const edits = replace ?? currentEdits();
    for (const [kind, entries] of Object.entries(drop)) edits[kind] = without(edits[kind], entries);
    for (const [kind, entries] of Object.entries(add)) {
      // Added edges add up. Any other edit takes the place of its like.
      const replaced = kind === "add_edges" ? [] : entries;
      edits[kind] = [...without(edits[kind], replaced), ...entries];
    }
    store(edits);
    if (page.state.edits !== earlier) remember([...steps(earlier), earlier ?? null]);
    showEdits();
  };

  // The earlier states are kept with the tab, so that they outlast a reload. They hold for the edits that they led to.
  const historyKey = (edits) => JSON.stringify([glassgraph.page.state.model, glassgraph.page.state.node, edits]);
  const remember = (states) => sessionStorage.setItem("undo", JSON.stringify([historyKey(glassgraph.page.state.edits), states]));

  function steps(edits) {
    const [key, states] = JSON.parse(sessionStorage.getItem("undo") ?? "[]");
    return key === historyKey(edits) ? states : [];
  }

  // Edits that came in a link have no earlier states, so they are taken back from the end of the list.
  function undo() {
    const earlier = steps(glassgraph.page.state.edits);
    if (earlier.length) {
      glassgraph.change({ edits: earlier.pop() });
    } else {
      const edits = currentEdits();
      Object.values(edits).at(-1)?.pop();
      store(edits);
    }
    remember(earlier);
    showEdits();
  }

  // A new value is tried first, so that a mistyped one is refused at its box and the last answer stays.
  function setValue(cell, text) {
    const { owner: node, column, stored } = cell.dataset;
    if (text.trim() === stored) glassgraph.edit({ drop: { set_values: [{ node, column }] } });
    else glassgraph.send(cell, { node, column, value: text });
  }

  // The boxes are brought up to date here. Drawing them again would take the cursor out of the one being typed in.
  function showEdits() {
    const undoButton = document.getElementById("undo");
    if (!undoButton || !glassgraph.page) return;
    const { state } = glassgraph.page;
    undoButton.disabled = !state.edits && !steps(state.edits).length;
    const values = currentEdits().set_values ?? [];
    for (const cell of document.querySelectorAll("[data-column]")) {
      const { owner, column, stored } = cell.dataset;
      const entry = values.findLast((one) => String(one.node) === owner && one.column === column);
      const text = entry ? String(entry.value ?? "") : stored;
      const box = cell.querySelector("input");
      const isBeingTyped = cell.matches(".working, :has(.said)") || (box === document.activeElement && box.dataset.typed);
      cell.classList.toggle("edited", Boolean(entry));
      if (box && box.value !== text && !isBeingTyped) glassgraph.setProps(box.id, { value: text });
    }
  }

  for (const name of ["mount", "change", "drawn"]) document.addEventListener(`glassgraph:${name}`, showEdits);

  document.addEventListener("input", ({ target: box }) => (box.dataset.typed = "true"));
  document.addEventListener("change", ({ target: box }) => {
    delete box.dataset.typed;
    const cell = box.closest("[data-column]");
    if (cell) setValue(cell, box.value);
  });

  document.addEventListener("click", (event) => {
    const step = event.target.closest("[data-edit]")?.dataset.edit;
    if (step) glassgraph.edit(JSON.parse(step));
    else if (event.target.closest("#undo")) undo();
  });

  document.addEventListener("keydown", (event) => {
    const isUndoKey = event.key === "z" && (event.ctrlKey || event.metaKey) && !event.shiftKey;
    if (isUndoKey && document.getElementById("undo") && !event.target.matches("input")) undo();
  });
})();
