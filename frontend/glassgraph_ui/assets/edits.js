// The edits of the What-if page. They are the part `edits` of the state, as the JSON that the API takes.
//
// A step is `{ add: {kind: [entries]} }` or `{ drop: {kind: [entries]} }`, where a kind is a list of `Edits`.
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

  // Two entries are the same edit if they concern the same edge, or the same cell.
  const identity = ({ source, target, node, column }) => JSON.stringify([source, target, node, column].map(String));

  function without(entries = [], others) {
    const unwanted = new Set(others.map(identity));
    return entries.filter((entry) => !unwanted.has(identity(entry)));
  }

  function store(edits) {
    const filled = Object.entries(edits).filter(([, entries]) => entries.length);
    glassgraph.change({ edits: filled.length ? JSON.stringify(Object.fromEntries(filled)) : null });
  }

  glassgraph.edit = ({ add = {}, drop = {} }) => {
    const { page } = glassgraph;
    if (!page) return;
    const earlier = page.state.edits;
    const edits = currentEdits();
    for (const [kind, entries] of Object.entries(drop)) edits[kind] = without(edits[kind], entries);
    for (const [kind, entries] of Object.entries(add)) edits[kind] = [...without(edits[kind], entries), ...entries];
    store(edits);
    if (page.state.edits !== earlier) (page.earlierEdits ??= []).push(earlier ?? null);
  };

  // A page that was opened from a link has no earlier states, so its edits are taken back from the end of the list.
  function undo() {
    const { earlierEdits } = glassgraph.page;
    if (earlierEdits?.length) {
      glassgraph.change({ edits: earlierEdits.pop() });
      return;
    }
    const edits = currentEdits();
    Object.values(edits).at(-1)?.pop();
    store(edits);
  }

  function setValue(cell, text) {
    const { owner: node, column, stored } = cell.dataset;
    const entry = { node, column, value: text.trim() || null };
    glassgraph.edit({ [text.trim() === stored ? "drop" : "add"]: { set_values: [entry] } });
  }

  // The boxes are brought up to date here. Drawing them again would take the cursor out of the one being typed in.
  function showEdits({ type }) {
    const undoButton = document.getElementById("undo");
    if (!undoButton || !glassgraph.page) return;
    const { state, earlierEdits } = glassgraph.page;
    undoButton.disabled = !state.edits && !earlierEdits?.length;
    const values = currentEdits().set_values ?? [];
    for (const cell of document.querySelectorAll("[data-column]")) {
      const { owner, column, stored } = cell.dataset;
      const entry = values.find((one) => String(one.node) === owner && one.column === column);
      const text = entry ? String(entry.value ?? "") : stored;
      const box = cell.querySelector("input");
      const isBeingTyped = box === document.activeElement && type === "glassgraph:drawn";
      cell.classList.toggle("edited", Boolean(entry));
      if (box && box.value !== text && !isBeingTyped) glassgraph.setProps(box.id, { value: text });
    }
  }

  for (const name of ["mount", "change", "drawn"]) document.addEventListener(`glassgraph:${name}`, showEdits);
  glassgraph.on("signal:edit", (step) => glassgraph.edit(step));

  document.addEventListener("change", ({ target: box }) => {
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
