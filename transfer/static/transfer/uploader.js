import { api } from "../js/lib/api.js";
import { ErrorNotice } from "../js/lib/controls.js";
import { DropZone } from "../js/lib/files.js";
import { _ } from "../js/lib/i18n.js";
import { html, useRef, useState } from "../js/lib/view.js";

export function Uploader({ onUploaded, bringBack = false }) {
  const [sending, setSending] = useState(null);
  const [errors, setErrors] = useState([]);
  const queue = useRef(Promise.resolve());

  async function send(file) {
    const warnOnLeaving = (event) => event.preventDefault();
    addEventListener("beforeunload", warnOnLeaving);
    setSending({ name: file.name, progress: 0 });
    try {
      await api.upload("/api/imports/", file, { fields: { bring_back: bringBack }, onProgress: (progress) => setSending({ name: file.name, progress }) });
      onUploaded();
    } catch (error) {
      setErrors((earlier) => [...earlier, { message: _("%(name)s: %(reason)s", { name: file.name, reason: error.message }) }]);
    }
    removeEventListener("beforeunload", warnOnLeaving);
    setSending(null);
  }

  function sendAll(files) {
    setErrors([]);
    for (const file of files) queue.current = queue.current.then(() => send(file));
  }

  return html`
    <${DropZone} title=${_("Drop an export here, or choose a file")} accept=".zip,.json,.jsonl,.ndjson" onFiles=${sendAll}
      hint=${_("ChatGPT, Claude, DeepSeek, Open WebUI, LibreChat or Longthread, as a zip, JSON or JSON Lines")} />
    ${sending &&
    html`<label class="stack small muted">
      <span class="truncate">${_("Uploading %(name)s…", sending)}</span><progress value=${sending.progress} />
    </label>`}
    ${errors.map((error) => html`<${ErrorNotice} error=${error} />`)}
  `;
}
