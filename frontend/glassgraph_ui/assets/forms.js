// Forms, whose fields go to an on-demand section, and the suggestions for a box that takes a node.
(() => {
  const SUGGEST_DELAY_MS = 120;
  const { glassgraph } = window;
  const suggestions = document.body.appendChild(document.createElement("datalist"));
  suggestions.id = "node-suggestions";
  let suggestTimer = null;

  document.addEventListener("submit", async (event) => {
    const form = event.target.closest("form[data-section]");
    if (!form) return;
    event.preventDefault();
    if (form.classList.contains("working")) return;
    form.classList.add("working");
    const wasTaken = await glassgraph.submit(form.dataset.section, Object.fromEntries(new FormData(form)));
    form.classList.remove("working");
    if (!wasTaken || form.dataset.keeps === "true" || !form.isConnected) return;
    for (const box of form.querySelectorAll("input[id]")) glassgraph.setProps(box.id, { value: "" });
  });

  glassgraph.on("signal:change", (parts) => glassgraph.change(parts));

  async function suggest(box) {
    const text = box.value;
    const response = await fetch(`suggestions?${new URLSearchParams({ model: glassgraph.page.state.model, q: text })}`);
    if (!response.ok) return;
    const nodes = await response.json();
    if (box.value !== text) return;
    suggestions.replaceChildren(...nodes.map(({ id, name }) => new Option(name ?? "", id)));
  }

  document.addEventListener("input", ({ target: box }) => {
    if (box.list !== suggestions) return;
    clearTimeout(suggestTimer);
    // A failure shows as the notice that the service is down.
    suggestTimer = setTimeout(() => suggest(box).catch(() => {}), SUGGEST_DELAY_MS);
  });
})();
