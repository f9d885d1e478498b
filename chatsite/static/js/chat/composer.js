import { ErrorNotice, Icon, IconButton } from "../lib/controls.js";
import { _ } from "../lib/i18n.js";
import { reporting } from "../lib/toast.js";
import { boot, html } from "../lib/view.js";
import { changeSettings } from "./conversations.js";
import { changeDraft, draftKey, useDraft } from "./drafts.js";
import { openLazily } from "./lazy.js";
import { Attachment } from "./message.js";
import { ModelPicker } from "./models.js";
import { sendDraft } from "./outbox.js";
import { focusComposer } from "./shortcuts.js";
import { command } from "./socket.js";
import { isTouchScreen, TextBox } from "./text-box.js";
import { isRunning, thread } from "./thread.js";
import { addFiles, attachFiles, clearUploads, uploads } from "./uploads.js";

const stop = reporting(() => command({ type: "stop", conversation: thread.state.id }));

function editLastMessage() {
  const { messages, hasNewer } = thread.state;
  if (!hasNewer) thread.set({ editing: messages.findLast(({ role }) => role === "user")?.seq_id });
}

function pasteFiles(event) {
  const { files, types } = event.clipboardData;
  // Office programs put a picture of the selection on the clipboard beside its text.
  if (!files.length || (types.includes("text/plain") && types.includes("text/html"))) return;
  event.preventDefault();
  addFiles(files);
}

function Files({ images, files, onRemove }) {
  if (!images.length && !files.length) return null;
  return html`<div class="composer-files">
    ${images.map((image) => html`<div key=${image.id} class="thumbnail">
      <${Attachment} image=${image} />
      <${IconButton} icon="x" label=${_("Remove %(name)s", { name: image.name })} onClick=${() => onRemove(image)} />
    </div>`)}
    ${files.map(({ id, name, progress, ready }) => html`<div key=${id} class="file">
      <${Icon} name=${ready ? "file-text" : "loader-circle"} class=${ready ? "" : "spin"} />
      <div class="grow">
        <p class="truncate">${name}</p>
        ${ready ? html`<p class="muted small">${_("Added to this chat")}</p>` : html`<progress value=${progress} aria-label=${name} />`}
      </div>
    </div>`)}
  </div>`;
}

function Switches() {
  const { temporary, remember = true, collections = [], has_documents: hasFiles } = thread.use((state) => state.settings);
  const sources = collections.length + (hasFiles ? 1 : 0); // Its own files count as one.
  const hint = remember ? _("This chat is remembered. Click to keep it out of memory.") : _("Nothing is remembered from this chat.");
  return html`${!temporary && boot.me.memory_enabled && html`<button type="button" class="chip memory" aria-pressed=${remember}
      title=${hint} onClick=${() => changeSettings({ remember: !remember })}>
      <${Icon} name="brain" /><span class="chip-label">${remember ? _("Memory") : _("Memory off")}</span>
    </button>`}
    <button type="button" class="chip ${sources ? "active" : ""}" onClick=${() => openLazily("knowledge")}>
      <${Icon} name="library" /><span class="chip-label">${_("Knowledge")}</span>${sources || null}
    </button>`;
}

export function Composer() {
  const key = thread.use(draftKey);
  const replying = thread.use((state) => state.messages.some(isRunning));
  const loading = thread.use((state) => !state.blank && state.loading);
  const { text, images, error } = useDraft(key);
  const files = uploads.use().files.filter(({ chat }) => chat === thread.state.id);
  const hasContent = text.trim() !== "" || images.length > 0;
  const canSend = hasContent && !loading && files.every(({ ready }) => ready);

  function submit(event) {
    event.preventDefault();
    if (!canSend) return;
    sendDraft();
    clearUploads((file) => files.includes(file));
    if (!isTouchScreen()) focusComposer();
  }

  return html`<${ErrorNotice} error=${error} />
    <form class="composer" onSubmit=${submit} onClick=${(event) => event.target.matches("form, .composer-bar") && focusComposer()}>
      <${Files} images=${images} files=${files}
        onRemove=${(image) => changeDraft(key, { images: images.filter((other) => other !== image) })} />
      <${TextBox} id="composer" aria-label=${_("Message")} placeholder=${replying ? _("Queue another message") : _("Ask anything")}
        value=${text} focused=${!isTouchScreen()} onText=${(typed) => changeDraft(key, { text: typed })}
        onPaste=${pasteFiles} onEscape=${replying && stop} onUpWhenEmpty=${editLastMessage} />
      <div class="composer-bar">
        <${IconButton} icon="paperclip" label=${_("Attach images or documents")} onClick=${attachFiles} />
        <${Switches} />
        <${ModelPicker} />
        ${replying && html`<${IconButton} class="round stop" icon="square" label=${_("Stop")} onClick=${stop} />`}
        ${(!replying || hasContent) && html`<${IconButton} type="submit" class="round" icon="arrow-up" label=${_("Send")} disabled=${!canSend} />`}
      </div>
    </form>`;
}
