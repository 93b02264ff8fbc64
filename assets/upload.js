// Drop zones: files and folders go to the server in chunks, and an interrupted upload carries on where it stopped.
// Uploads take turns, and show in a bar of their own, which stays when the page changes.
(() => {
  const PENDING = "regionlens-unfinished-upload";
  const RETRIES = 20;
  const bar = Object.assign(document.createElement("div"), { id: "uploads", role: "status" });
  let queue = Promise.resolve();
  let active = 0;

  class Refusal extends Error {}

  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const pending = () => JSON.parse(localStorage.getItem(PENDING));

  function newLine() {
    document.body.append(bar);
    return bar.appendChild(make("div", { className: "upload" }));
  }

  function showProgress(line, text, fraction) {
    line.replaceChildren(make("progress", { value: fraction }), make("small", { textContent: text }));
  }

  function showEnd(line, text, kind, ...actions) {
    const close = make("button", { className: "button", textContent: "Close", onclick: () => line.remove() });
    line.replaceChildren(make("p", { className: `notice ${kind}`, textContent: text }), ...actions, close);
    return close;
  }

  async function call(address, options, retries = RETRIES) {
    let response;
    try {
      response = await fetch(address, options);
    } catch (error) {
      if (!retries) throw error;
      await new Promise((resolve) => setTimeout(resolve, 1000));
      return call(address, options, retries - 1);
    }
    if (response.ok) return response.json();
    const answer = await response.json().catch(() => ({}));
    throw new Refusal(
      answer.error ?? `The server refused the upload (${response.status}). Reload the page and try again.`,
    );
  }

  // `items` are [name within the data set, File]. `dataset` is the one to add them to, or null for a new one.
  function submit(items, dataset, question) {
    items = items
      .filter(([name]) => !name.split("/").some((part) => part.startsWith(".")))
      .sort(([a], [b]) => (a < b ? -1 : 1));
    const files = items.map(([name, file]) => ({ name, size: file.size, modified: file.lastModified }));
    const total = files.reduce((sum, file) => sum + file.size, 0);
    const signature = JSON.stringify([files.length, total, files[0], files.at(-1)]);
    const name = files[0]?.name.split("/")[0] ?? "";

    // The same files carry on to where they were going, whichever page they are dropped on.
    const resumes = pending()?.signature === signature;
    if (resumes) dataset = pending().dataset;
    else if (question && !confirm(question)) return;
    bar.querySelector(".unfinished")?.remove();

    const line = newLine();
    const page = location.pathname;
    showProgress(line, `${name} is waiting for the upload before it`, 0);
    active += 1;
    queue = queue
      .then(() => send(items, { files, dataset }, { name, signature, total }, line))
      .then((outcome) => arrive(outcome, line, page))
      .catch((error) => {
        const lost =
          "The upload stopped: the server or a file could not be reached. Drop the same files again to carry on.";
        if (error instanceof Refusal) localStorage.removeItem(PENDING);
        showEnd(line, error instanceof Refusal ? error.message : lost, "error");
      })
      .finally(() => (active -= 1));
  }

  async function send(items, manifest, { name, signature, total }, line) {
    const megabytes = (bytes) => (bytes / 2 ** 20).toLocaleString("en", { maximumFractionDigits: 1 });
    const { id, received, chunk } = await call("/upload", { method: "POST", body: JSON.stringify(manifest) }, 2);
    localStorage.setItem(PENDING, JSON.stringify({ name, signature, dataset: manifest.dataset }));
    let sent = received.reduce((sum, bytes) => sum + bytes, 0);
    for (const [index, [path, file]] of items.entries()) {
      let offset = received[index];
      while (offset < file.size) {
        showProgress(line, `${megabytes(sent)} of ${megabytes(total)} MiB · ${path}`, sent / total);
        const body = file.slice(offset, offset + chunk);
        const answer = await call(`/upload/${id}/${index}/${offset}`, { method: "PUT", body });
        sent += answer.received - offset;
        offset = answer.received;
      }
    }
    showProgress(line, "Storing the files", 1);
    const outcome = await call(`/upload/${id}/finish`, { method: "POST" }, 0);
    localStorage.removeItem(PENDING);
    return outcome;
  }

  // Only a user who has stayed where they dropped the files is taken to them.
  function arrive({ url, message }, line, page) {
    const redraw = () => dash_clientside.set_props("redraw", { data: Math.random() });
    const open = () => {
      line.remove();
      if (location.pathname === url) redraw();
      else dash_clientside.shell.goTo({ url });
    };
    if (location.pathname === url || (location.pathname === page && active === 1)) return open();
    if (["/", "/data"].includes(location.pathname)) redraw();
    showEnd(line, message, "good", make("button", { className: "button primary", textContent: "Open", onclick: open }));
  }

  // Lists a dropped file, or all the files under a dropped folder, as [path, File].
  async function filesOf(entry) {
    if (entry.isFile) {
      const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
      return [[entry.fullPath.slice(1), file]];
    }
    if (entry.name.startsWith(".")) return [];
    const reader = entry.createReader();
    const files = [];
    while (true) {
      const batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
      if (!batch.length) return files;
      const lists = await Promise.all(batch.map(filesOf));
      files.push(...lists.flat());
    }
  }

  const zoneOf = (event) => event.target.closest?.(".drop-zone");
  const datasetOf = (zone) => zone?.dataset.dataset || null;

  document.addEventListener("dragover", (event) => {
    event.preventDefault();
    zoneOf(event)?.classList.add("over");
  });
  document.addEventListener("dragleave", (event) => zoneOf(event)?.classList.remove("over"));
  document.addEventListener("drop", async (event) => {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    const zone = zoneOf(event) ?? document.querySelector(".drop-zone");
    zone?.classList.remove("over");
    const dataset = datasetOf(zone);
    // A drop that missed the zone is asked about, except on the Data page, where it can only mean a new data set.
    const isClear = zoneOf(event) || (zone && !dataset);
    let question = null;
    if (!isClear) question = dataset ? "Add these files to this data set?" : "Make a new data set of these files?";
    const dropped = [...event.dataTransfer.items]
      .filter((item) => item.kind === "file")
      .map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
    try {
      const lists = await Promise.all(dropped.map(([entry, file]) => (entry ? filesOf(entry) : [[file.name, file]])));
      submit(lists.flat(), dataset, question);
    } catch (error) {
      const text = `The browser could not read what you dropped (${error.message}). Use the buttons instead.`;
      showEnd(newLine(), text, "error");
    }
  });
  document.addEventListener("click", (event) => {
    const kind = event.target.dataset?.choose;
    if (!kind) return;
    const dataset = datasetOf(zoneOf(event));
    const input = make("input", { type: "file", multiple: true, webkitdirectory: kind === "folder" });
    const named = (file) => [file.webkitRelativePath || file.name, file];
    input.onchange = () => submit([...input.files].map(named), dataset);
    input.click();
  });
  window.addEventListener("beforeunload", (event) => active && event.preventDefault());

  if (pending()) {
    const line = newLine();
    line.classList.add("unfinished");
    const text = `The upload of “${pending().name}” did not finish. Drop it again to carry on where it stopped.`;
    showEnd(line, text, "info").addEventListener("click", () => localStorage.removeItem(PENDING));
  }
})();
