// The view's state, kept in step with the URL, and the requests that it causes.
(() => {
  const SETTLE_MS = 120;
  const RETRY_MS = 2000;
  const USUAL = { view: "near", layer: "mean" };
  const set = (id, props) => window.dash_clientside.set_props(id, props);
  const element = (id) => document.getElementById(id);
  // Dash never fills these elements, and writing to them directly spares a render of the whole page.
  const say = (id, text) => element(id) && (element(id).textContent = text ?? "");
  const highlight = document.head.appendChild(document.createElement("style"));
  let serial = 0;
  let page = null; // All that is forgotten when another page is shown.

  const address = () => ({ query: location.search, visit: ++serial });

  function load() {
    clearTimeout(page?.timer);
    page = null;
    set("address", { data: address() });
  }

  // Only a new node is a step in the history: a drag of the slider would flood it.
  function remember(parts, step = false) {
    const query = new URLSearchParams(location.search);
    for (const [name, value] of Object.entries(parts)) {
      if (value === null || value === undefined || value === "") query.delete(name);
      else query.set(name, value);
    }
    if (`?${query}` !== location.search) history[step ? "pushState" : "replaceState"](null, "", `?${query}`);
  }

  function rememberView(step = false) {
    const unusual = Object.entries(page.wanted).map(([name, value]) => [name, value === USUAL[name] ? null : value]);
    remember({ model: page.context.info.name, ...Object.fromEntries(unusual) }, step);
  }

  function wait(milliseconds, action) {
    clearTimeout(page.timer);
    page.timer = setTimeout(action, milliseconds);
  }

  // One request at a time, always for the latest state, so that a drag is painted as it goes.
  async function ask() {
    if (page.asked) return;
    const own = page;
    const asked = (own.asked = { ...own.wanted });
    clearTimeout(own.timer);
    const body = JSON.stringify({ info: own.context.info, ask: { ...asked, places: window.glassgraphDrawing.places(own, asked) } });
    const answer = fetch("answer", { method: "POST", headers: { "content-type": "application/json" }, body })
      .then((response) => response.json())
      .catch(() => ({ scene: { failed: true, retry: true, note: "The service does not answer. This page keeps trying." }, panels: {} }));
    element("scores")?.classList.add("stale");
    if (asked.view === "whole" && !own.backdrop) {
      set("wants-backdrop", { data: ++serial });
      say("graph-note", "Laying out the graph…");
    }
    const { scene, panels } = await answer;
    if (page !== own) return;
    own.scene = { ...scene, ask: asked };
    paint();
    // The picture gets a frame to itself. A hidden tab has no frames, hence the timer beside it.
    await new Promise((resolve) => (requestAnimationFrame(() => setTimeout(resolve)), setTimeout(resolve, 100)));
    if (page === own) answered(own.scene, panels);
  }

  function paint() {
    const { scene, backdrop } = page;
    window.glassgraphDrawing.paint(page);
    const whole = scene.ask.view === "whole" && !scene.failed;
    say("graph-note", whole ? (backdrop?.note ?? "Laying out the graph…") : scene.note);
    if (scene.hint) say("graph-hint", scene.hint);
  }

  function answered(scene, panels) {
    for (const [id, children] of Object.entries(panels)) set(id, { children });
    highlightRow("node", scene.ask.node);
    page.asked = null;
    showBudget();
    if (Object.entries(page.wanted).some(([name, value]) => scene.ask[name] !== value)) ask();
    else if (scene.retry) wait(RETRY_MS, ask);
    else wait(SETTLE_MS, () => settle(scene));
  }

  function settle(scene) {
    const data = { ...scene.ask, serial: ++serial, failed: Boolean(scene.failed) };
    set("settled", { data });
    const picked = JSON.stringify([data.node, data.feature, data.explains, data.versus, data.failed]);
    if (picked !== page.picked) set("picked", { data });
    page.picked = picked;
    // Safari allows few history updates a second, so the URL waits for the slider to rest.
    rememberView();
  }

  function pick(node) {
    if (!page || node === page.wanted.node) return;
    rememberView();
    page.wanted.node = node;
    rememberView(true);
    ask();
  }

  // On Explore a second click lets the feature go; the Features page always shows one.
  function pickFeature(feature) {
    if (!page) return set("feature", { data: feature });
    page.wanted.feature = page.wanted.feature === feature ? null : feature;
    ask();
  }

  // The list's first row, once the list is the one for this text.
  function pickBestMatch(text, tries) {
    const row = document.querySelector(`[data-search="${CSS.escape(text)}"] button.node-row`);
    if (row) pick(row.dataset.node);
    else if (tries) setTimeout(pickBestMatch, 100, text, tries - 1);
  }

  function pickMolecule() {
    const text = element("smiles").value.trim();
    if (text) pick(`smiles:${text}`);
  }

  function highlightRow(kind, name) {
    highlight.textContent = `.node-row[data-${kind}="${CSS.escape(name)}"] { background: var(--chosen); }`;
  }

  function follow(link) {
    const target = new URL(link.href);
    const current = new URLSearchParams(location.search);
    for (const name of link.dataset.keep?.split(" ") ?? []) {
      // Another model has other nodes and another unit of budget.
      if (current.has("model") && current.get("model") !== target.searchParams.get("model")) break;
      const value = page ? page.wanted[name] : current.get(name);
      if (value || value === 0) target.searchParams.set(name, value);
    }
    open(target);
  }

  function open(target) {
    if (!target) return;
    history.pushState(null, "", target);
    load();
  }

  function showBudget() {
    const { position, context, captions } = page;
    say("budget-value", context.labels[position]);
    say("budget-caption", captions?.[position]);
    element("budget-marker")?.style.setProperty("left", `${(100 * position) / (context.stops.length - 1)}%`);
    const thumb = element("slider")?.querySelector("[role=slider]");
    thumb?.setAttribute("aria-valuetext", context.labels[position]);
  }

  window.dash_clientside = window.dash_clientside ?? {};
  window.dash_clientside.view = {
    address,
    open,

    reload(reason) {
      if (reason) load();
    },

    controls(context, _, position) {
      if (page?.context !== context) {
        clearTimeout(page?.timer);
        page = { context, pick, position, wanted: { node: context.node, feature: context.feature, budget: context.stops[position] } };
      }
      for (const { id, value } of window.dash_clientside.callback_context.inputs_list[1]) page.wanted[id.choice] = value ?? null;
      ask();
      showBudget();
      return window.dash_clientside.no_update;
    },

    filters(q, flags, label, predicted, split) {
      const flag = (name) => (flags.includes(name) ? "true" : null);
      remember({ q, label, predicted, split, misclassified: flag("misclassified"), unsure: flag("unsure") });
    },

    // The last argument names the others.
    remembered(...values) {
      const names = values.pop();
      remember(Object.fromEntries(names.map((name, k) => [name, values[k]])));
    },

    features(feature, explains, node, q, drawn) {
      remember({ feature, explains, node, q });
      highlightRow("feature", drawn ?? "");
      return window.dash_clientside.no_update;
    },

    captions(captions) {
      if (!page || !captions) return;
      page.captions = captions;
      showBudget();
    },

    backdrop(backdrop) {
      if (!page || !backdrop) return;
      page.backdrop = backdrop.failed ? null : backdrop;
      if (page.scene) paint();
      if (backdrop.failed) say("graph-note", backdrop.note);
    },

    scored() {
      if (!page?.asked) element("scores")?.classList.remove("stale");
    },
  };

  // The slider is watched here, since a Dash callback on it would hold the picture back by a render of the page.
  new MutationObserver((changes) => {
    const thumb = changes.findLast(({ target }) => target.closest("#slider"))?.target;
    const position = Number(thumb?.getAttribute("aria-valuenow") ?? NaN);
    if (!page || position === page.position || !(position in page.context.stops)) return;
    page.position = position;
    page.wanted.budget = page.context.stops[position];
    ask();
    showBudget();
  }).observe(document.documentElement, { subtree: true, attributeFilter: ["aria-valuenow"] });

  window.addEventListener("popstate", load);

  document.addEventListener("click", (event) => {
    const chooser = element("model-chooser");
    if (chooser && !chooser.contains(event.target)) chooser.open = false;
    if (event.target.closest("[data-action=smiles]")) pickMolecule();
    const target = event.target.closest("[data-view], [data-node], [data-feature], [data-offset]");
    if (!target) return;
    const { node, feature, offset } = target.dataset;
    if (node !== undefined) pick(node);
    else if (feature !== undefined) pickFeature(feature);
    else if (offset !== undefined) set("offset", { data: { offset: Number(offset), serial: ++serial } });
    else if (!(event.ctrlKey || event.metaKey || event.shiftKey)) {
      event.preventDefault();
      follow(target);
    }
  });

  document.addEventListener("keydown", (event) => {
    const chooser = element("model-chooser");
    if (event.key === "Escape" && chooser?.open) {
      chooser.open = false;
      chooser.querySelector("summary").focus();
    }
    if (event.key === "Enter" && event.target.id === "search" && event.target.value.trim()) {
      pickBestMatch(event.target.value.trim().toLowerCase(), 30);
    }
    if (event.key === "Enter" && event.target.id === "smiles") pickMolecule();
    const row = event.target.closest?.(".node-row");
    const next = { ArrowDown: row?.nextElementSibling, ArrowUp: row?.previousElementSibling }[event.key];
    if (next) {
      event.preventDefault();
      next.focus();
    }
  });
})();
