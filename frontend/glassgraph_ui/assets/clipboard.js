// "Copy as curl".
document.addEventListener("click", async (event) => {
  const button = event.target.closest("[data-curl]");
  if (!button) return;
  const shell = document.getElementById("shell").dataset;
  const api = shell.api.startsWith("http") ? shell.api : location.origin + shell.api;
  const token = shell.token ? ' -H "Authorization: Bearer $GLASSGRAPH_TOKEN"' : "";
  const { curl, body } = button.dataset;
  const sent = body ? ` -H 'content-type: application/json' -d '${body.replaceAll("'", "\\u0027")}'` : "";
  const command = `curl '${(api + curl).replaceAll("'", "%27")}'${token}${sent}`;
  try {
    await navigator.clipboard.writeText(command);
  } catch {
    // Browsers offer the clipboard on HTTPS and loopback only.
    prompt("Copy this command:", command);
    return;
  }
  button.classList.add("copied");
  setTimeout(() => button.classList.remove("copied"), 1200);
});
