// The Your data page: its buttons, and uploads. Files go as a plain form, which Dash's own component cannot stream.
(() => {
  const set = (id, props) => window.dash_clientside.set_props(id, props);
  const say = (text, kind = "") => set("upload-status", { children: text, className: text ? `notice ${kind}` : "" });
  const zone = () => document.getElementById("drop");
  const chooser = Object.assign(document.createElement("input"), { type: "file", multiple: true, hidden: true });
  document.body.appendChild(chooser);

  function upload(files) {
    if (!files.length) return;
    const size = files.reduce((sum, file) => sum + file.size, 0);
    const limit = Number(zone().dataset.limit);
    if (size > limit) return say(`That is over ${limit / 2 ** 20} MB, the limit. Compress the files with zip or gzip.`, "error");
    const form = new FormData();
    for (const file of files) form.append("files", file);
    const request = new XMLHttpRequest();
    request.upload.onprogress = ({ loaded, total }) => say(`Uploading: ${Math.round((100 * loaded) / total)}%`);
    request.onerror = () => say("The upload failed. A folder must be zipped first; otherwise try again.", "error");
    request.onload = () => {
      if (request.status !== 200) return say(request.responseText, "error");
      window.dash_clientside.view.open(`?page=data&upload=${JSON.parse(request.responseText).id}`);
    };
    request.open("POST", "upload");
    request.send(form);
  }

  chooser.addEventListener("change", () => {
    upload([...chooser.files]);
    chooser.value = "";
  });

  for (const name of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(name, (event) => {
      if (!zone()) return;
      event.preventDefault();
      zone().classList.toggle("over", name === "dragover");
      if (name === "drop") upload([...event.dataTransfer.files]);
    });
  }

  document.addEventListener("click", (event) => {
    if (event.target.closest("#drop")) return chooser.click();
    const { command, target, confirm: question } = event.target.closest("[data-command]")?.dataset ?? {};
    if (command && (!question || confirm(question))) set("command", { data: { verb: command, target: target ?? null, at: Date.now() } });
  });
})();
