// Light or dark: the reader's last choice, else the system's.
(() => {
  const root = document.documentElement;
  const stored = (value) => {
    try {
      return value ? localStorage.setItem("theme", value) : localStorage.getItem("theme");
    } catch {
      return null; // Storage may be turned off.
    }
  };
  root.dataset.theme = stored() ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");

  document.addEventListener("click", (event) => {
    if (!event.target.closest("[data-action=theme]")) return;
    root.dataset.theme = root.dataset.theme === "dark" ? "light" : "dark";
    stored(root.dataset.theme);
    window.dispatchEvent(new Event("themechange"));
  });
})();
