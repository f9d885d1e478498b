// The row of buttons under a message.
import { api } from "../lib/api.js";
import { CopyButton, Icon, IconButton } from "../lib/controls.js";
import { confirmDialog, promptDialog } from "../lib/dialog.js";
import { _, formatDateTime } from "../lib/i18n.js";
import { MenuButton } from "../lib/menu.js";
import { reporting } from "../lib/toast.js";
import { html } from "../lib/view.js";
import { keepEdit } from "./drafts.js";
import { openLazily } from "./lazy.js";
import { command } from "./socket.js";
import { messageUrl, newId, refreshThread, thread, updateMessage } from "./thread.js";

export const regenerate = reporting(({ conversation, seq_id }) =>
  command({ type: "regenerate", conversation, seq_id, client_id: newId() }),
);

const change = async (message, changes) => updateMessage(await api.patch(messageUrl(message), changes));
const edit = (message) => thread.set({ editing: message.seq_id, following: false });

const rate = reporting(async (message, rating) => {
  if (message.rating === rating) return change(message, { rating: null, rating_comment: "" });
  await change(message, { rating, rating_comment: "" });
  if (rating < 0) await comment({ ...message, rating, rating_comment: "" });
});

async function comment(message) {
  const text = await promptDialog({
    title: message.rating < 0 ? _("What was wrong?") : _("What was good?"),
    label: _("Comment"),
    hint: _("Optional. Administrators can read it."),
    value: message.rating_comment,
    as: "textarea",
    rows: 3,
    maxLength: 2000,
  });
  if (text !== undefined) await change(message, { rating_comment: text });
}

async function remove(message) {
  const text = _("It will be deleted for good, with everything remembered from it. Replies that repeat it stay in their chats, but are no longer recalled.");
  const files = message.documents.length ? ` ${_("Its files go with it.")}` : "";
  // What follows one of several versions belongs to that version alone.
  const branch = message.siblings.length > 1 && (thread.state.hasNewer || message.seq_id !== thread.state.messages.at(-1).seq_id);
  const title = branch ? _("Delete this version, and all the messages after it?") : _("Delete this message?");
  if (!(await confirmDialog({ title, text: text + files }))) return;
  await api.delete(messageUrl(message) + (branch ? "?branch=true" : ""));
  keepEdit(message, undefined);
  await refreshThread();
}

function moreActions(message) {
  const isReply = message.role === "assistant";
  return [
    { heading: [formatDateTime(message.created_at), message.model].filter(Boolean).join(" · ") },
    {
      label: message.pinned ? _("Unpin") : _("Pin"),
      hint: !message.pinned && _("Keep it in front of the model"),
      icon: message.pinned ? "pin-off" : "pin",
      run: () => change(message, { pinned: !message.pinned }),
    },
    isReply && { label: _("Edit"), icon: "pencil", run: () => edit(message) },
    message.rating && { label: _("Comment"), icon: "message-circle", run: () => comment(message) },
    { label: _("Delete"), icon: "trash", danger: true, run: () => remove(message) },
  ];
}

/** Arrows that step through `versions`, of which the one at index `at` is shown. */
export function Versions({ versions, at, onChoose }) {
  // aria-disabled, because a disabled button would drop the keyboard's focus on reaching the first or last version.
  const arrow = (icon, label, version) => html`<${IconButton} icon=${icon} label=${label} aria-disabled=${!version}
    onClick=${(event) => version && onChoose(version, event.currentTarget)} />`;
  return html`<span class="versions">
    ${arrow("chevron-left", _("Previous version"), versions[at - 1])}
    <span aria-live="polite">${`${at + 1}/${versions.length}`}</span>
    ${arrow("chevron-right", _("Next version"), versions[at + 1])}
  </span>`;
}

export function Actions({ message }) {
  const { siblings, seq_id: seq } = message;
  const select = reporting(async (other, arrow) => {
    thread.set({ following: false, held: arrow });
    await api.post(`${messageUrl({ ...message, seq_id: other })}select/`);
    await refreshThread();
  });
  const thumb = (icon, label, rating) =>
    html`<${IconButton} icon=${icon} label=${label} aria-pressed=${message.rating === rating} onClick=${() => rate(message, rating)} />`;
  return html`<div class="actions">
    ${siblings.length > 1 && html`<${Versions} versions=${siblings} at=${siblings.indexOf(seq)} onChoose=${select} />`}
    ${message.content && html`<${CopyButton} text=${message.content} />`}
    ${message.role === "user" && html`<${IconButton} icon="pencil" label=${_("Edit")} onClick=${() => edit(message)} />`}
    ${message.role === "assistant" && html`
      ${message.content && [thumb("thumbs-up", _("Good reply"), 1), thumb("thumbs-down", _("Bad reply"), -1)]}
      <${IconButton} icon="refresh-cw" label=${_("Regenerate")} onClick=${() => regenerate(message)} />
      <${IconButton} icon="scan-eye" label=${_("What the model saw")} onClick=${() => openLazily("prompt", { message })} />`}
    <${MenuButton} label=${_("More actions")} items=${() => moreActions(message)} />
    ${message.pinned && html`<span class="badge memory"><${Icon} name="pin" />${_("Pinned")}</span>`}
  </div>`;
}
