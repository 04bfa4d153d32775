// The notice that the service is down. Every request of the page is watched, Dash's own included.
(() => {
  const RETRY_MS = 1500;
  const root = document.documentElement;
  const plainFetch = window.fetch.bind(window);
  const DOWN = "The service is not answering. Nothing on this page is current. It keeps trying, and goes on by itself.";
  const LOCKED = "The service asks for its token. Reload the page, and give the token as the password.";
  const notice = document.body.appendChild(Object.assign(document.createElement("p"), { id: "offline", role: "alert" }));

  // 502 to 504 are what a proxy says of a service that is gone.
  const isOutage = (response) => response.headers.has("Glassgraph-Outage") || [502, 503, 504].includes(response.status);

  // Says why the page cannot go on, if it cannot. Without a response, the request did not arrive.
  function obstacle(response) {
    if (response?.status === 401) return LOCKED;
    return !response || isOutage(response) ? DOWN : "";
  }

  async function waitForService(response) {
    if (!obstacle(response) || root.classList.contains("offline")) return;
    root.classList.add("offline");
    while ((notice.textContent = obstacle(response))) {
      // Asking again would only bring up the browser's question for a password again.
      if (notice.textContent === LOCKED) return;
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      response = await window.glassgraph.get("health/live").catch(() => null);
    }
    root.classList.remove("offline");
    window.glassgraph.emit("reconnected");
  }

  window.fetch = async (...request) => {
    try {
      const response = await plainFetch(...request);
      waitForService(response);
      return response;
    } catch (error) {
      if (error.name !== "AbortError") waitForService();
      throw error;
    }
  };
})();
