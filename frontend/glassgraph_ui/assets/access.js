// Dash 4's controls, mended for screen readers: Tab stops on a hidden input of each dropdown, and radio buttons
// and checkboxes are wrapped in the options of a list that has no name. The slider has none either.
(() => {
  const INLINE = ":is(.dash-radioitems, .dash-checklist)";
  const MENDS = [
    ['.dash-dropdown-focus-target[tabindex="0"]', (input) => (input.tabIndex = -1)],
    ['.dash-dropdown-focus-target + button[tabindex="-1"]', (button) => (button.tabIndex = 0)],
    [`${INLINE}[role=listbox]`, (list) => (list.role = list.matches(".dash-checklist") ? "group" : "radiogroup")],
    [`${INLINE} [aria-selected]`, (label) => ["role", "aria-selected"].forEach((name) => label.removeAttribute(name))],
    ['[data-slider] [role=slider]:not([aria-label=Budget])', (thumb) => (thumb.ariaLabel = "Budget")],
  ];
  new MutationObserver(() => {
    for (const [selector, mend] of MENDS) document.querySelectorAll(selector).forEach(mend);
  }).observe(document.body, { childList: true, subtree: true, attributeFilter: ["tabindex", "aria-selected"] });
})();
