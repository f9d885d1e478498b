import { ErrorNotice, Icon, IconButton } from "../lib/controls.js";
import { chooseFiles } from "../lib/files.js";
import { _ } from "../lib/i18n.js";
import { menuTrigger } from "../lib/menu.js";
import { reporting } from "../lib/toast.js";
import { boot, html, useEffect } from "../lib/view.js";
import { changeSettings } from "./conversations.js";
import { changeDraft, draftKey, hasFiles, uploads, useDraft } from "./drafts.js";
import { addFiles, Lazy, openLazily, removeDocument, toolChoices } from "./lazy.js";
import { Attachment, FileCard, FileProgress } from "./message.js";
import { EffortSwitch, ModelPicker } from "./models.js";
import { sendDraft } from "./outbox.js";
import { focusComposer, stopReply } from "./shortcuts.js";
import { sendFrame } from "./socket.js";
import { isTouchScreen, TextBox } from "./text-box.js";
import { isReplying, thread } from "./thread.js";

// A Chinese input method turns the same key into "、" or "／".
const COMMAND = /^[/／、]([^\n]{0,100})$/;

export const attachFiles = () => chooseFiles({ multiple: true }).then(addFiles);

const PAUSE_MS = 300;
const LONGEST_DRAFT = 2000;
const SENTENCE_END = /[.?!。？！]$/;

/** In a pause, or at the end of a sentence, the server reads the draft, so that recall is ready when it is sent. */
function useHeadStart(text) {
  useEffect(() => {
    const timer = setTimeout(() => {
      const { id, loading, settings: { temporary, remember = true } } = thread.state;
      const remembers = boot.me.memory_enabled && remember && !temporary && !loading;
      if (remembers && text.trim() && text.length <= LONGEST_DRAFT) sendFrame({ type: "draft", conversation: id, content: text });
    }, SENTENCE_END.test(text) ? 0 : PAUSE_MS);
    return () => clearTimeout(timer);
  }, [text]);
}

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

function Files({ draft: { images, documents }, files, draftAt }) {
  if (!images.length && !documents.length && !files.length) return null;
  const removal = (name, remove) => html`<${IconButton} icon="x" label=${_("Remove %(name)s", { name })} onClick=${reporting(remove)} />`;
  return html`<div class="composer-files">
    ${images.map((image) => html`<div key=${image.id} class="thumbnail">
      <${Attachment} image=${image} />
      ${removal(image.name, () => changeDraft(draftAt, { images: images.filter((other) => other !== image) }))}
    </div>`)}
    ${documents.map((file) => html`<div key=${file.id} class="thumbnail">
      <${FileCard} file=${file} />${removal(file.name, () => removeDocument(thread.state.id, draftAt, file.id))}
    </div>`)}
    ${files.map((file) => html`<${FileProgress} key=${file.id} ...${file} />`)}
  </div>`;
}

function ToolSwitch() {
  const isOff = thread.use((state) => state.settings.tools?.length === 0);
  return html`<button type="button" class="chip ${isOff ? "" : "quiet"}" title=${_("Tools")} ...${menuTrigger(toolChoices)}>
    <${Icon} name="wrench" /><span class="chip-label">${isOff ? _("Tools off") : _("Tools")}</span>
  </button>`;
}

function Switches() {
  const { temporary, remember = true, collections = [], has_documents: hasOwn } = thread.use((state) => state.settings);
  const sources = collections.length + (hasOwn ? 1 : 0); // Its own files count as one.
  const hint = remember ? _("This chat is remembered. Click to keep it out of memory.") : _("Nothing is remembered from this chat.");
  return html`${!temporary && boot.me.memory_enabled && html`<button type="button" class="chip memory" aria-pressed=${remember}
      title=${hint} onClick=${() => changeSettings({ remember: !remember })}>
      <${Icon} name="brain" /><span class="chip-label">${remember ? _("Memory") : _("Memory off")}</span>
    </button>`}
    <button type="button" class="chip ${sources ? "active" : "quiet"}" title=${_("Knowledge")} onClick=${() => openLazily("knowledge")}>
      <${Icon} name="library" /><span class="chip-label">${_("Knowledge")}</span>${sources || null}
    </button>`;
}

function Compared({ models, draftAt }) {
  const label = _("Comparing %(count)s models", { count: models.length });
  return html`<button type="button" class="chip active model-picker" title=${models.join(", ")} aria-label=${_("Remove %(name)s", { name: label })}
    onClick=${() => changeDraft(draftAt, { models: null })}><span class="truncate">${label}</span><${Icon} name="x" /></button>`;
}

export function Composer() {
  const key = thread.use(draftKey);
  const replying = thread.use(isReplying);
  const loading = thread.use((state) => !state.blank && state.loading);
  const draft = useDraft(key);
  const { text, error } = draft;
  const files = uploads.use().files.filter(({ chat }) => chat === thread.state.id);
  const hasContent = text.trim() !== "" || hasFiles(draft);
  const command = text.match(COMMAND);
  const canSend = hasContent && !loading && !files.length;
  useHeadStart(text);

  function submit(event) {
    event.preventDefault();
    if (!canSend) return;
    sendDraft();
    if (!isTouchScreen()) focusComposer();
  }

  return html`<${ErrorNotice} error=${error} />
    <form class="composer" onSubmit=${submit} onClick=${(event) => event.target.matches("form, .composer-bar") && focusComposer()}>
      ${command && html`<${Lazy} module="prompt-list" typed=${command[1]} onText=${(typed) => changeDraft(key, { text: typed })} />`}
      <${Files} draft=${draft} files=${files} draftAt=${key} />
      <${TextBox} id="composer" aria-label=${_("Message")} placeholder=${replying ? _("Queue another message") : _("Ask anything")}
        value=${text} focused=${!isTouchScreen()} onText=${(typed) => changeDraft(key, { text: typed })}
        onPaste=${pasteFiles} onUpWhenEmpty=${editLastMessage} />
      <div class="composer-bar">
        <${IconButton} icon="paperclip" label=${_("Attach images or documents")} onClick=${attachFiles} />
        <${Switches} />
        <${ToolSwitch} />
        <${EffortSwitch} />
        ${draft.models ? html`<${Compared} models=${draft.models} draftAt=${key} />` : html`<${ModelPicker} />`}
        ${replying && html`<${IconButton} class="round stop" icon="square" label=${_("Stop")} onClick=${stopReply} />`}
        ${(!replying || hasContent) && html`<${IconButton} type="submit" class="round" icon="arrow-up" label=${_("Send")} disabled=${!canSend} />`}
      </div>
    </form>`;
}
