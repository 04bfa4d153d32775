// Keeps each section of a page in step with the state. sections.py says what a section is.
//
// A section's key is the values of the parts that it depends on. What it shows is current while the key that it was
// drawn for equals the state's, and an answer that arrives for any other key is thrown away.
(() => {
  const REST_MS = 120;
  const POLL_MS = 1000;
  // A section has one request under way at a time, so that a drag does not flood the service. An outdated request
  // is waited for only this long.
  const PATIENCE_MS = 250;
  const { glassgraph } = window;
  // Fading repaints most of the page, which a quick answer should neither wait for nor flicker with.
  const FADE_MS = 300;
  const FOCUSABLE = "button, a[href], input, summary";
  let restTimer = null;
  let fadeTimer = null;

  function keyOf(section, { state }) {
    return JSON.stringify(section.dependsOn.map((part) => state[part] ?? null));
  }

  const isCanvas = (id) => document.querySelector(`[data-canvas=${id}]`);
  // Pages of different models share a section, and need not have all of its panels.
  const panelsOf = (section) => section.panels.filter((id) => !isCanvas(id) && document.getElementById(id));
  const isCurrent = (section, page) => section.shownKey === keyOf(section, page);
  const timed = (page, ...timings) => page.sections.filter((section) => timings.includes(section.timing));

  function markBusy(section, isBusy) {
    for (const id of section.panels) {
      const element = document.getElementById(id);
      if (element) element.ariaBusy = isBusy ? "true" : null;
    }
    if (isBusy) {
      fadeTimer ??= setTimeout(() => document.body.classList.add("waiting"), FADE_MS);
    } else if (!document.querySelector("[aria-busy=true]")) {
      clearTimeout(fadeTimer);
      fadeTimer = null;
      document.body.classList.remove("waiting");
    }
  }

  function refresh(page) {
    clearTimeout(restTimer);
    for (const section of timed(page, "first", "polled")) update(section, page);
    for (const section of timed(page, "first", "after", "at-rest")) markBusy(section, !isCurrent(section, page));
    waitForRest(page);
  }

  function waitForRest(page) {
    clearTimeout(restTimer);
    const first = timed(page, "first");
    if (!first.every((section) => isCurrent(section, page))) return;
    restTimer = setTimeout(() => {
      if (page !== glassgraph.page) return;
      const hasFailed = first.some((section) => section.failed);
      for (const section of timed(page, "after")) (hasFailed ? empty : update)(section, page);
      for (const section of timed(page, "at-rest")) update(section, page);
    }, REST_MS);
  }

  function empty(section) {
    section.request?.abort();
    section.shownKey = null;
    fill(section, {});
    markBusy(section, false);
  }

  async function update(section, page) {
    const key = keyOf(section, page);
    if (section.shownKey === key) return;
    if (section.request) {
      const { request } = section;
      if (request.key !== key) setTimeout(() => request.abort(), PATIENCE_MS);
      return;
    }
    section.request = Object.assign(new AbortController(), { key });
    const answer = await glassgraph.ask(section.name, page, {}, section.request.signal);
    const isWanted = () => page === glassgraph.page && keyOf(section, page) === key;
    if (answer && isWanted()) await show(section, page, answer, isWanted);
    section.request = null;
    if (page === glassgraph.page) refresh(page);
  }

  // Gives the `content` of one of the page's functions, or an `error` in words; or null if the request was aborted.
  glassgraph.ask = async (name, page, form, signal) => {
    const query = String(new URLSearchParams(page.state));
    const stops = JSON.parse(document.querySelector("[data-slider=budget]")?.dataset.stops ?? "[]");
    const body = JSON.stringify({ query, version: page.version, places: glassgraph.places(page.state), stops, form });
    const headers = { "content-type": "application/json" };
    try {
      const response = await fetch(`section/${name}`, { method: "POST", headers, body, signal });
      if (response.ok) return await response.json();
      // The service's guards answer with a problem document.
      const { detail } = await response.json().catch(() => ({}));
      return { error: detail ?? `The service answered ${response.status}.` };
    } catch {
      return signal?.aborted ? null : { error: "The service does not answer." };
    }
  };

  function errorIn({ panels }, text) {
    const props = { children: text, className: "notice error", role: "alert" };
    return { [panels[0]]: { namespace: "dash_html_components", type: "P", props } };
  }

  // A panel that stays the same is left alone, so that it does not move under the pointer.
  function fill(section, content) {
    for (const id of panelsOf(section)) {
      const children = content[id] ?? null;
      const text = JSON.stringify(children);
      if (section.filled?.[id] !== text) glassgraph.setProps(id, { children });
      (section.filled ??= {})[id] = text;
    }
  }

  async function show(section, page, { error, content = errorIn(section, error) }, isWanted) {
    section.shownKey = null;
    const canvases = section.panels.filter(isCanvas);
    for (const id of canvases) glassgraph.paint(id, content[id], page.state);
    // The picture gets a frame to itself, before the panels around it are rendered.
    if (canvases.length) await nextFrame();
    if (!isWanted()) return;
    section.failed = Boolean(error);
    section.shownKey = keyOf(section, page);
    for (const [name, detail] of Object.entries(content)) glassgraph.emit(`signal:${name}`, detail);
    const restoreFocus = rememberFocus(section);
    fill(section, content);
    nextFrame().then(() => {
      restoreFocus();
      glassgraph.emit("drawn", glassgraph.page);
    });
  }

  // A hidden tab has no frames, hence the timer beside it. On a slow machine the timer must not beat the frame.
  function nextFrame() {
    return new Promise((resolve) => {
      requestAnimationFrame(() => setTimeout(resolve));
      setTimeout(resolve, document.hidden ? 0 : 1000);
    });
  }

  // A panel that is drawn again loses the focus, which would send a keyboard's user back to the top of the page.
  function rememberFocus(section) {
    const panel = section.panels.map((id) => document.getElementById(id)).find((one) => one?.matches(":focus-within"));
    if (!panel) return () => {};
    const position = [...panel.querySelectorAll(FOCUSABLE)].indexOf(document.activeElement);
    return () => {
      if (document.activeElement === document.body) panel.querySelectorAll(FOCUSABLE)[position]?.focus();
    };
  }

  function askAgain(...timings) {
    const { page } = glassgraph;
    for (const section of page ? timed(page, ...timings) : []) section.shownKey = null;
    if (page) refresh(page);
  }

  function poll() {
    if (glassgraph.page && timed(glassgraph.page, "polled").length) askAgain("polled");
  }

  glassgraph.on("mount", refresh);
  glassgraph.on("change", refresh);
  glassgraph.on("reconnected", () => askAgain("first", "after", "at-rest"));
  glassgraph.on("poll", poll);
  setInterval(poll, POLL_MS);
})();
