// What is typed and attached but not sent, for each chat. A temporary chat's draft ends with the tab.
import { browserStorage, tabStorage } from "../lib/storage.js";
import { createStore } from "../lib/view.js";
import { onFrame } from "./socket.js";

export const EMPTY_DRAFT = { text: "", images: [] };

const drafts = createStore({});

export const draftKey = ({ blank, id, settings }) => `${settings.temporary ? "temporary-" : ""}draft${blank ? "" : `:${id}`}`;

const storageFor = (key) => (key.startsWith("temporary-") ? tabStorage : browserStorage);

export const readDraft = (key) => (drafts.state[key] ??= storageFor(key).read(key) ?? EMPTY_DRAFT);

export const useDraft = (key) => drafts.use(() => readDraft(key));

/** `error`, the reason why it was not sent, lasts until the next change. */
export function changeDraft(key, changes) {
  const { text, images, error } = { ...readDraft(key), error: null, ...changes };
  drafts.set({ [key]: { text, images, error } });
  storageFor(key).write(key, text || images.length ? { text, images } : null);
}

/** Puts a message that was not sent back, ahead of whatever has been typed since. */
export function restoreDraft(key, { text, images }, error) {
  const typed = readDraft(key);
  changeDraft(key, { text: [text, typed.text].filter(Boolean).join("\n\n"), images: [...images, ...typed.images], error });
}

/** For a new chat that has become temporary or stored, and so has another key. */
export function moveDraft(from, to) {
  const draft = readDraft(from);
  changeDraft(from, EMPTY_DRAFT);
  restoreDraft(to, draft, draft.error ?? readDraft(to).error);
}

onFrame("conversation_deleted", ({ conversation }) => changeDraft(`draft:${conversation}`, EMPTY_DRAFT));
