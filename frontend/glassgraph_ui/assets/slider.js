// Budget sliders. Each lies in an element that names its part of the state, and lists its stops with their labels.
(() => {
  const { glassgraph } = window;

  function showPosition(holder) {
    const { slider: part, stops, labels } = holder.dataset;
    const budgets = JSON.parse(stops);
    const position = budgets.indexOf(Number(glassgraph.page.state[part]));
    const label = JSON.parse(labels)[position];
    // Dash never fills these elements, and writing to them directly spares a render of the page.
    holder.querySelector(".budget-value").textContent = label;
    const caption = holder.querySelector("#budget-caption");
    if (caption) caption.title = caption.textContent = glassgraph.page.captions?.[position] ?? "";
    holder.querySelector(".budget-marker")?.style.setProperty("left", `${(100 * position) / (budgets.length - 1)}%`);
    Object.assign(holder.querySelector("input") ?? addControl(holder, budgets), { value: position, ariaValueText: label });
  }

  function showPositions() {
    if (glassgraph.page) document.querySelectorAll("[data-slider]").forEach(showPosition);
  }

  // The browser's own control, since Dash's would render the whole page at each step, before the picture is asked for.
  function addControl(holder, budgets) {
    const control = Object.assign(document.createElement("input"), { type: "range", max: budgets.length - 1, ariaLabel: "Budget" });
    control.oninput = () => glassgraph.change({ [holder.dataset.slider]: budgets[control.value] });
    return holder.querySelector(".range").appendChild(control);
  }

  for (const name of ["mount", "change", "drawn"]) document.addEventListener(`glassgraph:${name}`, showPositions);
  glassgraph.on("signal:captions", (captions) => {
    glassgraph.page.captions = captions;
  });
})();
