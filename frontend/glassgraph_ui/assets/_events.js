// What the other scripts share. Dash loads them in the order of their names, so this one comes first.
window.glassgraph = {
  emit: (name, detail) => document.dispatchEvent(new CustomEvent(`glassgraph:${name}`, { detail })),
  on: (name, listener) => document.addEventListener(`glassgraph:${name}`, ({ detail }) => listener(detail)),
  setProps: (id, props) => window.dash_clientside.set_props(id, props),
};
