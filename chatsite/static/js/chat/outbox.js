// Messages that the server has not acknowledged. They are sent again, with the same client_id, after a
// reconnection or a reload, and go back to the composer if they are refused.
import { _ } from "../lib/i18n.js";
import { tabStorage } from "../lib/storage.js";
import { toastError } from "../lib/toast.js";
import { createStore } from "../lib/view.js";
import { changeDraft, draftKey, EMPTY_DRAFT, keepEdit, readDraft, restoreDraft } from "./drafts.js";
import { adoptAddress } from "./navigation.js";
import { checkConnection, onFrame, sendFrame } from "./socket.js";
import { loadConversation, newId, showLatest, thread } from "./thread.js";

const MAX_MESSAGE_BYTES = 1024 * 1024;

/** Each entry is `{frame, draft, key}`: what is sent, and what goes back where on a refusal. */
export const outbox = createStore({ entries: tabStorage.read("outbox") ?? [] });

const editors = new Map();

function setEntries(entries) {
  outbox.set({ entries });
  tabStorage.write("outbox", entries.length ? entries : null);
}

function take(clientId) {
  const entry = outbox.state.entries.find(({ frame }) => frame.client_id === clientId);
  if (entry) setEntries(outbox.state.entries.filter((other) => other !== entry));
  return entry;
}

function post(draft, extra) {
  if (new Blob([draft.text]).size > MAX_MESSAGE_BYTES) {
    throw new Error(_("This message is over 1 MB. Shorten it, or attach the text as a file."));
  }
  const frame = { type: "send", conversation: thread.state.id, content: draft.text, client_id: newId(), ...extra };
  if (draft.images.length) frame.attachments = draft.images.map((image) => image.id);
  if (draft.documents.length) frame.documents = draft.documents.map(({ id }) => id);
  if (draft.models) frame.models = draft.models;
  setEntries([...outbox.state.entries, { frame, draft, key: draftKey(thread.state) }]);
  sendFrame(frame);
  checkConnection();
  return frame.client_id;
}

export function sendDraft() {
  const { conversation, settings } = thread.state;
  const key = draftKey(thread.state);
  const { text, images, documents, models, settings: switches } = readDraft(key);
  try {
    post({ text, images, documents, models, settings: switches }, conversation ? {} : { settings });
  } catch (error) {
    return changeDraft(key, { error });
  }
  changeDraft(key, EMPTY_DRAFT);
  thread.set({ blank: false });
  showLatest();
}

/** Takes back an edit of `message` that still waits for a connection. */
export function cancelResend({ conversation, seq_id: seq }) {
  setEntries(outbox.state.entries.filter(({ frame }) => frame.conversation !== conversation || frame.replaces !== seq));
}

/** Sends `text` in place of `message`, on a new branch. Settles when the server accepts or refuses it. */
export function resend(message, text) {
  cancelResend(message);
  return new Promise((resolve, reject) => {
    editors.set(post({ text, images: message.attachments, documents: message.documents }, { replaces: message.seq_id }), { resolve, reject });
  });
}

function giveBack({ frame, draft, key }, error) {
  const editor = editors.get(frame.client_id);
  if (editors.delete(frame.client_id)) editor.reject(error);
  // Its text is still kept as an edit, but its editor may have gone with a reload or a change of chat.
  if (frame.replaces) return (editor && thread.state.id === frame.conversation) || toastError(error);
  const { id, conversation, messages } = thread.state;
  if (frame.conversation !== id) {
    restoreDraft(key, draft, error);
    return toastError(error);
  }
  if (!conversation && !messages.length && frame.settings) thread.set({ blank: true });
  restoreDraft(draftKey(thread.state), draft, error);
}

onFrame("message", ({ message }) => {
  const entry = take(message.client_id);
  if (!entry) return;
  if (entry.frame.replaces) keepEdit({ seq_id: entry.frame.replaces }, undefined, entry.key);
  editors.get(message.client_id)?.resolve();
  editors.delete(message.client_id);
  if (message.conversation !== thread.state.id) return sendFrame({ type: "unsubscribe", conversation: message.conversation });
  adoptAddress();
  if (!thread.state.conversation) loadConversation(message.conversation);
});

onFrame("error", (error) => {
  const entry = take(error.client_id);
  if (entry) giveBack(entry, error);
  else toastError(error);
});

onFrame("open", () => outbox.state.entries.forEach(({ frame }) => sendFrame(frame)));

onFrame("signed_out", () => {
  const error = new Error(_("You are signed out"));
  outbox.state.entries.toReversed().forEach(({ frame }) => giveBack(take(frame.client_id), error));
});
