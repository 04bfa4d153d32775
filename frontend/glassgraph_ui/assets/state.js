// A page's one state, which the URL holds. Controls change it, and everything that is shown follows from it.
//
// The state is the `Address` of address.py as text, without the parts that have their default. Other scripts read
// `glassgraph.page`, call `glassgraph.change`, and listen for `glassgraph:mount` and `glassgraph:change`.
(() => {
  // Safari allows few history updates a second, so the URL waits for a slider to rest.
  const URL_DELAY_MS = 120;
  const { glassgraph } = window;
  let visits = 0;
  let urlTimer = null;

  glassgraph.page = null;
  glassgraph.isLoading = true;

  const visit = () => ({ query: location.search, visit: ++visits });

  // Draws the page that the URL names. Until it arrives, the last one is marked as stale.
  function load() {
    clearTimeout(urlTimer);
    glassgraph.page = null;
    glassgraph.isLoading = true;
    document.getElementById("page").ariaBusy = "true";
    glassgraph.setProps("address", { data: visit() });
  }

  function open(link) {
    history.pushState(null, "", link);
    load();
  }

  function writeUrl(method = "replaceState") {
    clearTimeout(urlTimer);
    if (!glassgraph.page) return;
    const { state } = glassgraph.page;
    const query = `?${new URLSearchParams(state)}`;
    if (query !== location.search) history[method](null, "", query);
    for (const link of document.querySelectorAll("a[data-keep]")) carryParts(link, state);
  }

  function carryParts(link, state) {
    const query = new URL(link.href).searchParams;
    for (const part of link.dataset.keep.split(" ")) {
      if (part in state) query.set(part, state[part]);
      else query.delete(part);
    }
    link.setAttribute("href", `?${query}`);
  }

  function withParts(page, parts) {
    const state = { ...page.state };
    for (const [part, value] of Object.entries(parts)) {
      const text = String(value ?? "");
      if (text === "" || text === String(page.defaults[part])) delete state[part];
      else state[part] = text;
    }
    for (const [part, causes] of Object.entries(page.resetBy)) {
      if (!(part in parts) && causes.some((cause) => state[cause] !== page.state[cause])) delete state[part];
    }
    return state;
  }

  // Sets parts of the state. Null is a part's default.
  glassgraph.change = (parts) => {
    const { page } = glassgraph;
    if (!page) return;
    const state = withParts(page, parts);
    const changed = Object.keys({ ...page.state, ...state }).filter((part) => state[part] !== page.state[part]);
    if (!changed.length) return;
    const needsNewPage = changed.some((part) => page.frameParts.includes(part));
    const isStep = needsNewPage || changed.includes("node");
    if (isStep) writeUrl();
    if (needsNewPage) {
      open(`?${new URLSearchParams(state)}`);
      return;
    }
    page.state = state;
    glassgraph.emit("change", page);
    clearTimeout(urlTimer);
    // Only another node is a step in the history, which a drag of the slider would flood.
    if (isStep) writeUrl("pushState");
    else urlTimer = setTimeout(writeUrl, URL_DELAY_MS);
  };

  window.dash_clientside ??= {};
  window.dash_clientside.view = {
    start: visit,
    open,

    arrived() {
      glassgraph.isLoading = false;
      document.getElementById("page").ariaBusy = null;
    },

    mount(description) {
      glassgraph.page = structuredClone(description);
      writeUrl();
      glassgraph.emit("mount", glassgraph.page);
      return window.dash_clientside.no_update;
    },

    control() {
      for (const { prop_id: property, value } of window.dash_clientside.callback_context.triggered) {
        const id = property.slice(0, property.lastIndexOf("."));
        if (id) glassgraph.change({ [JSON.parse(id).part]: value });
      }
    },
  };

  window.addEventListener("popstate", load);
  glassgraph.on("reconnected", () => {
    if (!glassgraph.page) load();
  });

  document.addEventListener("click", (event) => {
    const target = event.target.closest("[data-view], [data-change]");
    if (!target) return;
    if (target.dataset.change) {
      glassgraph.change(JSON.parse(target.dataset.change));
    } else if (!(event.ctrlKey || event.metaKey || event.shiftKey)) {
      event.preventDefault();
      writeUrl();
      open(target.href);
    }
  });
})();
