// Buttons that call the API, which `command` in panels/controls.py describes, and the files that some of them send.
(() => {
  const LISTING_BYTES = 2 ** 16;
  const { glassgraph } = window;
  const orderOf = (button) => JSON.parse(button.dataset.command);

  // Not by `fetch`, which cannot tell how far an upload has come.
  function call(button, method, path, body) {
    const request = new XMLHttpRequest();
    request.open(method, `relay/${path}`);
    request.setRequestHeader("accept", "application/json");
    request.responseType = "json";
    if (typeof body === "string") {
      request.setRequestHeader("content-type", "application/json");
    } else if (body) {
      request.upload.onprogress = ({ loaded, total }) =>
        glassgraph.say(button, loaded < total ? `Uploading: ${Math.floor((100 * loaded) / total)}%` : "Checking…");
    }
    request.send(body);
    return new Promise((resolve) => {
      request.onerror = () => resolve({ error: "That did not arrive. A folder must be zipped first; otherwise try again." });
      // The service's guards answer before the relay does, with a problem document.
      const refusal = () => ({ error: request.response?.detail ?? `The service answered ${request.status}.` });
      request.onload = () => resolve(request.status < 400 ? (request.response ?? {}) : refusal());
    });
  }

  async function run(button, body, id) {
    const { method, paths, then } = orderOf(button);
    const filled = (text) => text.replace("{id}", encodeURIComponent(id));
    button.classList.add("working");
    let error = null;
    for (const path of paths) {
      const answer = await call(button, method, filled(path), body);
      id ??= answer.id;
      error ??= answer.error;
    }
    button.classList.remove("working");
    glassgraph.say(button, error, "error");
    if (!error && then) window.dash_clientside.view.open(filled(then));
    else glassgraph.emit("poll");
  }

  function importArchive(button, file) {
    // A browser calls a second download "name (1).zip", and a model's name has no brackets.
    const stem = file.name.replace(/( ?\(\d+\))?\.zip$/i, "");
    const taken = [...document.querySelectorAll(".own-model > a")].map((link) => link.title);
    let free = stem;
    for (let number = 2; taken.includes(free); number++) free = `${stem}-${number}`;
    const name = prompt("Import the model under this name:", free)?.trim();
    if (name) run(button, file, name);
  }

  // A zip file lists its names at its end.
  async function isModel(files) {
    if (files.length > 1 || !/\.zip$/i.test(files[0].name)) return false;
    const names = await files[0].slice(-LISTING_BYTES).text();
    return names.includes("manifest.json") && names.includes(".safetensors");
  }

  async function sendFiles(button, files) {
    if (!files.length || button.disabled) return;
    const limit = Number(document.getElementById("drop").dataset.limit);
    if (files.reduce((sum, file) => sum + file.size, 0) > limit) {
      glassgraph.say(button, `That is over ${limit / 2 ** 20} MB, the limit. Compress the files with zip or gzip.`, "error");
    } else if (orderOf(button).body === "archive" || (await isModel(files))) {
      importArchive(document.getElementById("import-model"), files[0]);
    } else {
      const form = new FormData();
      for (const file of files) form.append("files", file);
      run(button, form);
    }
  }

  function press(button) {
    const { body, question } = orderOf(button);
    if (button.matches(".working") || (question && !confirm(question))) return;
    if (typeof body !== "string") {
      run(button, body && JSON.stringify(body));
      return;
    }
    const chooser = Object.assign(document.createElement("input"), { type: "file", multiple: body === "files" });
    chooser.onchange = () => sendFiles(button, [...chooser.files]);
    chooser.click();
  }

  // Files that are dropped on the open upload or model go to that. Others start a new upload.
  function dropTarget({ target }) {
    const open = target.closest?.(".open-upload, .reading") && document.querySelector("#add-files, #new-snapshot");
    return open || document.getElementById("drop");
  }

  for (const type of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(type, (event) => {
      const target = dropTarget(event);
      if (!target) return;
      event.preventDefault();
      target.classList.toggle("over", type === "dragover");
      if (type === "drop") sendFiles(target, [...event.dataTransfer.files]);
    });
  }

  function correctGuess(button) {
    const { option, value, options } = JSON.parse(button.dataset.correct);
    // The choices come with the value, since Dash drops a value that a list does not offer.
    glassgraph.setProps({ guess: option }, value === null ? { value } : { value, options });
  }

  function click(event) {
    const button = event.target.closest?.("[data-command], [data-correct], #train");
    // The second half of a double click would start a second job, or hit what has moved under the pointer.
    if (button && event.detail > 1) event.stopPropagation();
    else if (button?.dataset.command) press(button);
    else if (button?.dataset.correct) correctGuess(button);
  }

  document.addEventListener("click", click, { capture: true });
  glassgraph.on("reconnected", () => {
    if (document.getElementById("preview")) glassgraph.setProps("preview-again", { data: Date.now() });
  });
})();
