// Lists and menus: the mark on the chosen row, the arrow keys, and closing the model chooser.
(() => {
  const rules = document.head.appendChild(document.createElement("style"));

  // A rule, and not a class, so that it also holds for rows that arrive later.
  function markChosenRows({ detail: { state } }) {
    const selectors = ["node", "feature"].map((part) => `.node-row[data-${part}="${CSS.escape(state[part] ?? "")}"]`);
    const text = `${selectors.join(", ")} { background: var(--chosen); }`;
    if (rules.textContent !== text) rules.textContent = text;
  }

  document.addEventListener("glassgraph:mount", markChosenRows);
  document.addEventListener("glassgraph:change", markChosenRows);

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
