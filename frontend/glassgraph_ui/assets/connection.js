// The notice that the service is down. Every request of the page is watched, Dash's own included.
(() => {
  const RETRY_MS = 1500;
  const root = document.documentElement;
  const plainFetch = window.fetch.bind(window);
  const text = "The service is not answering. Nothing on this page is current. It keeps trying, and goes on by itself.";
  document.body.append(Object.assign(document.createElement("p"), { id: "offline", role: "alert", textContent: text }));

  // 502 to 504 are what a proxy says of a service that is gone.
  const isOutage = (response) => response.headers.has("Glassgraph-Outage") || [502, 503, 504].includes(response.status);

  async function serviceAnswers() {
    try {
      return !isOutage(await window.glassgraph.get("health/live"));
    } catch {
      return false;
    }
  }

  async function waitForService() {
    if (root.classList.contains("offline")) return;
    root.classList.add("offline");
    do {
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    } while (!(await serviceAnswers()));
    root.classList.remove("offline");
    window.glassgraph.emit("reconnected");
  }

  window.fetch = async (...request) => {
    try {
      const response = await plainFetch(...request);
      if (isOutage(response)) waitForService();
      return response;
    } catch (error) {
      if (error.name !== "AbortError") waitForService();
      throw error;
    }
  };
})();
