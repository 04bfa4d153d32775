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
    holder.querySelector("[role=slider]")?.setAttribute("aria-valuetext", label);
  }

  function showPositions() {
    if (glassgraph.page) document.querySelectorAll("[data-slider]").forEach(showPosition);
  }

  // The thumb is watched here, since a Dash callback on it would hold the picture back by a render of the page.
  new MutationObserver((mutations) => {
    for (const { target: thumb } of mutations) {
      const holder = thumb.closest("[data-slider]");
      const budget = holder && JSON.parse(holder.dataset.stops)[thumb.ariaValueNow];
      if (typeof budget === "number") glassgraph.change({ [holder.dataset.slider]: budget });
    }
  }).observe(document.documentElement, { subtree: true, attributeFilter: ["aria-valuenow"] });

  for (const name of ["mount", "change", "drawn"]) document.addEventListener(`glassgraph:${name}`, showPositions);
  glassgraph.on("signal:captions", (captions) => {
    glassgraph.page.captions = captions;
  });
})();
