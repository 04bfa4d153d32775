// Forms, whose fields go to a function of the page, and the suggestions for a box that takes a node.
(() => {
  const SUGGEST_DELAY_MS = 120;
  const SUGGESTED = 12;
  const { glassgraph } = window;
  // Each is named after the route that fills it.
  for (const id of ["nodes-hints", "ends-hints"]) document.body.append(Object.assign(document.createElement("datalist"), { id }));
  let suggestTimer = null;

  // Sends fields to the function that an element names, acts on its answer, and tells whether they were taken.
  glassgraph.send = async (form, fields) => {
    const { page } = glassgraph;
    const asked = page.state;
    form.classList.add("working");
    const { error, content = {} } = await glassgraph.ask(form.dataset.answer, page, fields);
    form.classList.remove("working");
    // What would replace all edits is also outdated by a further one.
    const parts = content.edit?.replace ? ["node", "budget", "edits"] : ["node"];
    if (page !== glassgraph.page || parts.some((part) => page.state[part] !== asked[part])) return false;
    if (content.change) glassgraph.change(content.change);
    if (content.edit) glassgraph.edit(content.edit);
    glassgraph.say(form, error ?? content.say?.text, error ? "error" : content.say?.kind);
    return !error;
  };

  document.addEventListener("submit", async (event) => {
    const form = event.target.closest("form[data-answer]");
    if (!form) return;
    event.preventDefault();
    if (form.classList.contains("working")) return;
    const wasTaken = await glassgraph.send(form, Object.fromEntries(new FormData(form)));
    if (!wasTaken || form.dataset.keeps === "true" || !form.isConnected) return;
    for (const box of form.querySelectorAll("input[id]")) glassgraph.setProps(box.id, { value: "" });
  });

  // What a form was told is about the state that it was sent in.
  glassgraph.on("change", () => glassgraph.say());

  async function suggest(box) {
    const text = box.value;
    const model = encodeURIComponent(glassgraph.page.state.model);
    const route = box.list.id.replace("-hints", "");
    const response = await glassgraph.get(`models/${model}/${route}?${new URLSearchParams({ q: text, limit: SUGGESTED })}`);
    const { nodes = [] } = await response.json();
    if (box.value !== text) return;
    box.list.replaceChildren(...nodes.map(({ id, name }) => new Option(name ?? "", id)));
  }

  document.addEventListener("input", ({ target: box }) => {
    if (!box.list?.id.endsWith("-hints")) return;
    clearTimeout(suggestTimer);
    // A failure shows as the notice that the service is down.
    suggestTimer = setTimeout(() => suggest(box).catch(() => {}), SUGGEST_DELAY_MS);
  });
})();
