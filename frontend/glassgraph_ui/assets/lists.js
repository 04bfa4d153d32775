// Lists and menus: the mark on the chosen row, the arrow keys, and closing the model chooser.
(() => {
  const rules = document.head.appendChild(document.createElement("style"));

  // A rule, and not a class, so that it also holds for rows that arrive later.
  function markChosenRows({ detail: { state } }) {
    const selectors = ["node", "feature"].map((part) => `.node-row[data-${part}="${CSS.escape(state[part] ?? "")}"]`);
    const text = `${selectors.join(", ")} { background: var(--chosen); --muted: var(--text); }`;
    if (rules.textContent !== text) rules.textContent = text;
  }

  document.addEventListener("glassgraph:mount", markChosenRows);
  document.addEventListener("glassgraph:change", markChosenRows);

  // A list that has just arrived is scrolled to its chosen row.
  const seen = new WeakSet();
  window.glassgraph.on("drawn", (page) => {
    const list = document.querySelector("#node-rows .scroll");
    if (!page || !list || seen.has(list)) return;
    seen.add(list);
    const row = list.querySelector(`[data-node="${CSS.escape(page.state.node)}"]`);
    if (row) list.scrollTop += row.getBoundingClientRect().top - list.getBoundingClientRect().top - list.clientHeight / 3;
  });

  document.addEventListener("click", (event) => {
    const chooser = document.getElementById("model-chooser");
    if (chooser && !chooser.contains(event.target)) chooser.open = false;
  });

  document.addEventListener("keydown", (event) => {
    const chooser = document.getElementById("model-chooser");
    if (event.key === "Escape" && chooser?.open) {
      chooser.open = false;
      chooser.querySelector("summary").focus();
    }
    const row = event.target.closest?.(".node-row");
    const next = { ArrowDown: row?.nextElementSibling, ArrowUp: row?.previousElementSibling }[event.key];
    if (next) {
      event.preventDefault();
      next.focus();
    }
  });
})();
