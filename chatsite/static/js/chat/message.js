// One message: its text, the model's reasoning, and how the reply ended.
import { api } from "../lib/api.js";
import { ErrorNotice, Form, Icon } from "../lib/controls.js";
import { confirmDialog } from "../lib/dialog.js";
import { _ } from "../lib/i18n.js";
import { reporting } from "../lib/toast.js";
import { html, memo, useMemo, useState } from "../lib/view.js";
import { Markdown } from "../markdown/markdown.js";
import { keepEdit, useEdit } from "./drafts.js";
import { Lazy, openLazily } from "./lazy.js";
import { Actions, regenerate } from "./message-actions.js";
import { cancelResend, resend } from "./outbox.js";
import { focusComposer } from "./shortcuts.js";
import { command, connection } from "./socket.js";
import { Sources } from "./sources.js";
import { TextBox } from "./text-box.js";
import { isRunning, messageUrl, thread, updateMessage } from "./thread.js";

const FOLD_AFTER_CHARACTERS = 1500;

export function FileCard({ file }) {
  return html`<button type="button" class="file" onClick=${() => openLazily("file", { file })}>
    <${Icon} name="file-text" /><span class="grow truncate">${file.name}</span>
  </button>`;
}

export function FileProgress({ name, progress, label = name }) {
  return html`<div class="file">
    <${Icon} name="loader-circle" class="spin" />
    <div class="grow"><p class="truncate">${label}</p><progress value=${progress} aria-label=${label} /></div>
  </div>`;
}

function Images({ images }) {
  return images?.length > 0 && html`<div class="images">
    ${images.map((image) => html`<button key=${image.id} onClick=${() => openLazily("image", { image })}>
      <${Attachment} image=${image} />
    </button>`)}
  </div>`;
}

export function UserText({ text, images, documents = [], unfolded = false }) {
  const [whole, setWhole] = useState(unfolded);
  const isLong = text.length > FOLD_AFTER_CHARACTERS;
  const shown = isLong && !whole ? `${text.slice(0, FOLD_AFTER_CHARACTERS * 0.6).toWellFormed()}…` : text;
  return html`<${Images} images=${images} />
    ${documents.length > 0 && html`<div class="images">${documents.map((file) => html`<${FileCard} key=${file.id} file=${file} />`)}</div>`}
    ${text && html`<div class="bubble">
      <p class="plain-text" dir="auto">${shown}</p>
      ${isLong && html`<button class="link small" onClick=${() => setWhole(!whole)}>${whole ? _("Show less") : _("Show all")}</button>`}
    </div>`}`;
}

/** An <img> cannot renew an expired login, so on failure an API call does, and the image is tried once more. */
export function Attachment({ image }) {
  const [retried, setRetried] = useState(false);
  const retry = reporting(() => api.get("/api/auth/me/").then(() => setRetried(true)));
  return html`<img key=${retried} src=${image.url} alt=${image.name} loading="lazy" onError=${retried ? undefined : retry} />`;
}

function Editor({ message, text = message.content, focused }) {
  const resends = message.role === "user";
  const setText = (typed) => keepEdit(message, typed);
  function close() {
    if (thread.state.id !== message.conversation) return;
    cancelResend(message);
    setText(undefined);
    thread.set({ editing: null });
    focusComposer();
  }
  async function save() {
    if (resends) await resend(message, text);
    else updateMessage(await api.patch(messageUrl(message), { content: text }));
    close();
  }
  async function escape() {
    if (text === message.content || (await confirmDialog({ title: _("Discard your changes?"), action: _("Discard") }))) close();
  }
  return html`<div class="editor">
    <${Form} submit=${resends ? _("Send") : _("Save")} onSubmit=${save} onCancel=${close}>
      <${TextBox} aria-label=${_("Edit text")} value=${text} onText=${setText} onEscape=${escape} focused=${focused}
        required=${!message.attachments.length && !message.documents.length} />
    <//>
  </div>`;
}

function Reasoning({ text, thinking }) {
  const [open, setOpen] = useState(false);
  return html`<details class="reasoning" onToggle=${(event) => setOpen(event.target.open)}>
    <summary>
      <span class=${thinking ? "shimmer" : ""}>${thinking ? _("Thinking…") : _("Reasoning")}</span><${Icon} name="chevron-right" />
      ${thinking && !open && html`<span class="truncate small" aria-hidden="true">${text.slice(-400).trim().split("\n").at(-1)}</span>`}
    </summary>
    ${open && html`<${Markdown} text=${text} streaming=${thinking} />`}
  </details>`;
}

function Ending({ message, last }) {
  const { status, conversation, seq_id } = message;
  const retry = html`<button class="button small" onClick=${() => regenerate(message)}><${Icon} name="rotate-ccw" />${_("Retry")}</button>`;
  const resume = reporting(() => command({ type: "continue", conversation, seq_id }));
  const goOn = last && (message.content || message.steps.length > 0) && html`<button class="button small" onClick=${resume}><${Icon} name="play" />${_("Continue")}</button>`;
  if (status === "failed") return html`<${ErrorNotice} error=${message.error ?? { message: _("The reply failed.") }}>${goOn}${retry}<//>`;
  const reason =
    { stopped: _("Stopped"), interrupted: _("Interrupted before it was finished") }[status] ??
    { length: _("Cut off at the length limit"), content_filter: _("Stopped by the provider's content filter") }[message.finish_reason];
  if (!reason) return null;
  return html`<div class="row wrap ending">
    <span class="muted">${reason}</span>
    ${goOn}
    ${(status === "interrupted" || !message.content) && retry}
  </div>`;
}

function Queued({ message: { conversation, seq_id } }) {
  const cancel = reporting(() => command({ type: "stop", conversation, seq_id }));
  return html`<p class="row muted ending"><${Icon} name="clock" />${_("Queued")}<button class="link" onClick=${cancel}>${_("Cancel")}</button></p>`;
}

function Waiting({ files }) {
  if (!files?.length) return html`<div class="waiting" role="status" aria-label=${_("Waiting for the reply")}><i /><i /><i /></div>`;
  return html`<div class="row wrap" role="status">
    ${files.map((file) => html`<${FileProgress} key=${file.id} ...${file} label=${_("Reading %(name)s", file)} />`)}
  </div>`;
}

export function Reply({ message, last, queued }) {
  const { content, reasoning, sources, seq_id: seq } = message;
  const running = isRunning(message);
  const citations = useMemo(() => {
    const numbers = sources.filter(({ kind }) => kind === "document").map(({ number }) => number);
    return numbers.length ? { numbers, open: (number) => openLazily("citation", { message, number }) } : null;
  }, [sources, seq]);
  const steps = (asking) => message.steps.length > 0 && html`<${Lazy} module="steps" message=${message} asking=${asking} />`;
  const isBusy = message.steps.some(({ status }) => status === "running" || status === "waiting");
  if (queued) return html`<${Queued} message=${message} />`;
  return html`${reasoning && html`<${Reasoning} text=${reasoning} thinking=${running && !content} />`}
    ${steps(false)}
    ${content && html`<${Markdown} text=${content} streaming=${running} citations=${citations} />`}
    <${Images} images=${message.attachments} />
    ${steps(true)}
    ${running && !content && !reasoning && !isBusy && html`<${Waiting} files=${message.reading} />`}
    ${!running && html`<${Ending} message=${message} last=${last} />`}
    ${!running && content && html`<${Sources} message=${message} />`}`;
}

function Body({ message, last, queued, found }) {
  if (message.role === "user") return html`<${UserText} text=${message.content} images=${message.attachments} documents=${message.documents} unfolded=${found} />`;
  if (message.role === "assistant") return html`<${Reply} message=${message} last=${last} queued=${queued} />`;
  return html`<details class="reasoning">
    <summary>${message.role === "tool" ? _("Tool result") : _("Instructions")}<${Icon} name="chevron-right" /></summary>
    <p class="markdown plain-text">${message.content}</p>
  </details>`;
}

export const Message = memo((props) => {
  const { message, last, found } = props;
  const edit = useEdit(message);
  const editing = props.editing || edit !== undefined;
  const running = isRunning(message);
  // The buttons are half of a chat's elements, and most show only under the pointer, so the first paint does without.
  const isOpening = connection.use(({ status }) => status === "connecting") && !last;
  return html`<article class="message ${message.role} ${last ? "last" : ""} ${found ? "found" : ""}" data-seq=${message.seq_id}
    aria-label=${message.role === "user" ? _("You") : _("Assistant")} aria-busy=${running}>
    ${editing ? html`<${Editor} message=${message} text=${edit} focused=${props.editing} />` : html`<${Body} key=${message.seq_id} ...${props} />`}
    ${!running && !editing && (message.withheld?.length > 0 || message.proposal) && html`<${Lazy} module="forgotten" message=${message} last=${last} />`}
    ${running || editing || isOpening ? html`<div class="actions">${running && message.content && html`<i class="writing" />`}</div>` : html`<${Actions} message=${message} />`}
  </article>`;
});
