// The Your data page: its buttons, and the files that it sends.
// Files go by a request of their own, since Dash's upload component would hold them in memory as text.
(() => {
  const { setProps } = window.glassgraph;
  const dropZone = () => document.getElementById("drop");

  const fileChooser = document.createElement("input");
  fileChooser.type = "file";
  fileChooser.hidden = true;
  document.body.appendChild(fileChooser);
  // The button that opened the chooser. Its `data-send` says where the files go.
  let sender = null;

  function showStatus(button, text, kind = "") {
    setProps(button.dataset.status ?? "upload-status", { children: text, className: `notice ${kind}` });
  }

  function post(button, url, body) {
    const request = new XMLHttpRequest();
    request.upload.onprogress = ({ loaded, total }) => {
      showStatus(button, loaded < total ? `Uploading: ${Math.floor((100 * loaded) / total)}%` : "Checking…");
    };
    request.onerror = () => {
      showStatus(button, "The upload failed. A folder must be zipped first; otherwise try again.", "error");
    };
    request.onload = () => {
      // The service's guards answer before the relay does, with a problem document that has a `detail`.
      const { link, refusal, detail } = request.response ?? {};
      if (link) window.dash_clientside.view.open(link);
      else showStatus(button, refusal ?? detail ?? `The upload failed with status ${request.status}.`, "error");
    };
    request.open("POST", url);
    request.responseType = "json";
    request.send(body);
  }

  function freeName(name) {
    const taken = [...document.querySelectorAll(".own-model > a")].map((link) => link.title);
    let free = name;
    for (let number = 2; taken.includes(free); number++) free = `${name}-${number}`;
    return free;
  }

  function importArchive(button, file) {
    // A browser calls a second download "name (1).zip", and a model's name has no brackets.
    const suggestion = file.name.replace(/( ?\(\d+\))?\.zip$/i, "");
    const name = prompt("Import the model under this name:", freeName(suggestion))?.trim();
    if (!name) return;
    const upload = new URLSearchParams(location.search).get("upload") ?? "";
    post(button, `${button.dataset.send}?${new URLSearchParams({ model: name, upload })}`, file);
  }

  function sendFiles(button, files) {
    if (!files.length || button.disabled) return;
    const size = files.reduce((sum, file) => sum + file.size, 0);
    const limit = Number(dropZone().dataset.limit);
    if (size > limit) {
      showStatus(button, `That is over ${limit / 2 ** 20} MB, the limit. Compress the files with zip or gzip.`, "error");
    } else if (button.id === "import-model") {
      importArchive(button, files[0]);
    } else {
      const form = new FormData();
      for (const file of files) form.append("files", file);
      post(button, button.dataset.send, form);
    }
  }

  function chooseFiles(button) {
    sender = button;
    fileChooser.multiple = button.id !== "import-model";
    fileChooser.accept = button.id === "import-model" ? ".zip" : "";
    fileChooser.click();
  }

  fileChooser.addEventListener("change", () => {
    sendFiles(sender ?? dropZone(), [...fileChooser.files]);
    fileChooser.value = "";
  });

  // Files that are dropped on the open upload, or on its preview, are added to it. Others start a new upload.
  function dropTarget(event) {
    if (event.target.closest?.("#new-snapshot")) return document.getElementById("new-snapshot");
    const isOnOpenUpload = event.target.closest?.(".open-upload, .reading");
    return (isOnOpenUpload && document.getElementById("add-files")) || dropZone();
  }

  for (const type of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(type, (event) => {
      if (!dropZone()) return;
      event.preventDefault();
      const target = dropTarget(event);
      target.classList.toggle("over", type === "dragover");
      if (type === "drop") sendFiles(target, [...event.dataTransfer.files]);
    });
  }

  function sendCommand(button) {
    const { command, target, confirm: question } = button.dataset;
    if (question && !confirm(question)) return;
    setProps("command", { data: { command, target: target ?? "", at: Date.now() } });
  }

  function correctGuess(button) {
    const { option, value, options } = JSON.parse(button.dataset.correct);
    // The choices come with the value, since Dash drops a value that a list does not offer.
    setProps({ guess: option }, value === null ? { value } : { value, options });
  }

  document.addEventListener(
    "click",
    (event) => {
      const button = event.target.closest?.(".your-data button");
      if (!button || button.closest(".fields, .dash-dropdown-content")) return;
      // The second half of a double click would start a second job, or hit what has moved under the pointer.
      if (event.detail > 1) event.stopPropagation();
      else if (button.dataset.send) chooseFiles(button);
      else if (button.dataset.command) sendCommand(button);
      else if (button.dataset.correct) correctGuess(button);
    },
    { capture: true },
  );

  document.addEventListener("glassgraph:reconnected", () => {
    for (const panel of document.querySelectorAll("[data-refill]")) setProps(`${panel.id}-again`, { data: Date.now() });
  });
})();
