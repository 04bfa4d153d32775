// Keeps each section of a page in step with the state. sections.py says what a section is.
//
// A section's key is the values of the parts that it depends on. What it shows is current while the key that it was
// drawn for equals the state's, and an answer that arrives for any other key is thrown away.
(() => {
  const REST_MS = 120;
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

  // Pages of different models share a section, and need not have all of its elements.
  const present = (ids) => ids.filter((id) => document.querySelector(`#${id}, [data-canvas=${id}]`));
  const isCurrent = (section, page) => section.shownKey === keyOf(section, page);
  const timed = (page, ...timings) => page.sections.filter((section) => timings.includes(section.timing));

  function markBusy(section, isBusy) {
    for (const id of [...section.panels, ...section.canvases]) {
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
    for (const section of timed(page, "first")) update(section, page);
    for (const section of timed(page, "first", "after", "at-rest")) markBusy(section, !isCurrent(section, page));
    for (const section of timed(page, "on-demand")) {
      if (section.shownKey && !isCurrent(section, page)) empty(section);
    }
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
    for (const id of present(section.panels)) glassgraph.setProps(id, { children: null });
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
    markBusy(section, true);
    section.request = Object.assign(new AbortController(), { key });
    const answer = await ask(section, page, {}, section.request.signal);
    const isWanted = () => page === glassgraph.page && keyOf(section, page) === key;
    if (answer && isWanted()) await show(section, page, answer, isWanted);
    section.request = null;
    if (page === glassgraph.page) refresh(page);
  }

  // Gives null if the request was aborted.
  async function ask(section, page, form, signal) {
    const query = String(new URLSearchParams(page.state));
    const places = glassgraph.placesOf(section.canvases, page.state);
    const stops = JSON.parse(document.querySelector("[data-slider=budget]")?.dataset.stops ?? "[]");
    const body = JSON.stringify({ query, version: page.version, places, stops, form });
    const headers = { "content-type": "application/json" };
    try {
      const response = await fetch(`section/${section.name}`, { method: "POST", headers, body, signal });
      if (response.ok) return await response.json();
      return failure(section, `This could not be drawn: the service answered ${response.status}.`);
    } catch {
      return signal.aborted ? null : failure(section, "The service does not answer.");
    }
  }

  function failure(section, text) {
    const props = { children: text, className: "notice error", role: "alert" };
    const notice = { namespace: "dash_html_components", type: "P", props };
    return { failed: true, panels: { [section.panels[0]]: notice }, signals: {} };
  }

  async function show(section, page, answer, isWanted) {
    section.shownKey = null;
    for (const id of present(section.canvases)) glassgraph.paint(id, answer.signals.scenes?.[id], page.state);
    // The picture gets a frame to itself, before the panels around it are rendered.
    if (section.canvases.length) await nextFrame();
    if (!isWanted()) return;
    section.failed = answer.failed;
    for (const [name, detail] of Object.entries(answer.signals)) glassgraph.emit(`signal:${name}`, detail);
    // Taken after the signals, since those of a form change the state that its message is about.
    section.shownKey = keyOf(section, page);
    const restoreFocus = rememberFocus(section);
    for (const id of present(section.panels)) glassgraph.setProps(id, { children: answer.panels[id] ?? null });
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

  // Sends a form's fields to an on-demand section, and tells whether they were taken.
  glassgraph.submit = async (name, fields) => {
    const { page } = glassgraph;
    const section = page?.sections.find((one) => one.name === name);
    if (!section) return false;
    empty(section);
    const key = keyOf(section, page);
    section.request = new AbortController();
    const answer = await ask(section, page, fields, section.request.signal);
    const isWanted = () => page === glassgraph.page && keyOf(section, page) === key;
    if (!answer || !isWanted()) return false;
    await show(section, page, answer, isWanted);
    return !answer.failed;
  };

  glassgraph.on("mount", (page) => refresh(page));
  glassgraph.on("change", (page) => refresh(page));
  document.addEventListener("glassgraph:reconnected", () => {
    const { page } = glassgraph;
    if (!page) return;
    for (const section of timed(page, "first", "after", "at-rest")) section.shownKey = null;
    refresh(page);
  });
})();
