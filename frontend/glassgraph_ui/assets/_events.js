// What the other scripts share. Dash loads them in the order of their names, so this one comes first.
window.glassgraph = {
  emit: (name, detail) => document.dispatchEvent(new CustomEvent(`glassgraph:${name}`, { detail })),
  on: (name, listener) => document.addEventListener(`glassgraph:${name}`, ({ detail }) => listener(detail)),
  setProps: (id, props) => window.dash_clientside.set_props(id, props),
  // Calls a route of the API that answers with JSON.
  get: (path) => fetch(`relay/${path}`, { headers: { accept: "application/json" } }),

  // Answers a form or a button where it stands, in place of any earlier answer. Without a text it only clears that.
  say(control, text, kind = "") {
    document.querySelector(".said")?.remove();
    if (!text) return;
    const role = kind === "error" ? "alert" : "status";
    const notice = Object.assign(document.createElement("p"), { className: `notice said ${kind}`, textContent: text, role });
    (control.closest("form, .says") ?? control.parentElement).append(notice);
    notice.scrollIntoView({ block: "nearest" });
  },
};
