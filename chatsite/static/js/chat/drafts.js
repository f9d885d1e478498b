// What is typed and attached but not sent, for each chat. A temporary chat's draft ends with the tab.
import { browserStorage, tabStorage } from "../lib/storage.js";
import { createStore } from "../lib/view.js";
import { onFrame } from "./socket.js";
import { thread } from "./thread.js";

/** `models` are to be compared on it. A draft also has `edits`, by message, and in a new chat that chat's `settings`. */
export const EMPTY_DRAFT = { text: "", images: [], documents: [], models: null };

const drafts = createStore({});

/** Files on their way up. Each is `{id, chat, name, isImage, progress}`, until it is in the draft. */
export const uploads = createStore({ files: [] });

export const hasFiles = ({ images, documents }) => images.length + documents.length > 0;
const projectPart = ({ project }) => (project ? `-in-${project}` : "");
export const draftKey = ({ blank, id, settings }) => `${settings.temporary ? "temporary-" : ""}draft${blank ? projectPart(settings) : `:${id}`}`;

const storageFor = (key) => (key.startsWith("temporary-") ? tabStorage : browserStorage);

export const readDraft = (key) => (drafts.state[key] ??= { ...EMPTY_DRAFT, ...storageFor(key).read(key) });

export const useDraft = (key) => drafts.use(() => readDraft(key));

/** `error`, the reason why it was not sent, lasts until the next change. */
export function changeDraft(key, changes) {
  const { error, ...draft } = { ...readDraft(key), error: null, ...changes };
  const { blank, settings } = thread.state;
  // Or a text that was typed with Memory off would come back with it on. The choice of model is kept by itself.
  const { model, assistant, temporary, ...switches } = settings;
  if (blank && key === draftKey(thread.state)) draft.settings = switches;
  if (!draft.text && !hasFiles(draft)) delete draft.settings;
  drafts.set({ [key]: { ...draft, error } });
  storageFor(key).write(key, draft.text || hasFiles(draft) || Object.keys(draft.edits ?? {}).length ? draft : null);
}

/** Keeps what a message of the open chat is being changed to, or with `undefined` drops it. */
export function keepEdit({ seq_id: seq }, text, key = draftKey(thread.state)) {
  const { [seq]: before, ...others } = readDraft(key).edits ?? {};
  changeDraft(key, { edits: text === undefined ? others : { ...others, [seq]: text } });
}

export const useEdit = ({ seq_id: seq }) => drafts.use(() => readDraft(draftKey(thread.state)).edits?.[seq]);

/** Puts a message that was not sent back, ahead of whatever has been typed since. */
export function restoreDraft(key, { text, images, documents = [], ...choices }, error) {
  const typed = readDraft(key);
  const files = { images: [...images, ...typed.images], documents: [...documents, ...typed.documents] };
  changeDraft(key, { ...choices, text: [text, typed.text].filter(Boolean).join("\n\n"), ...files, error });
}

/** For a new chat that has become temporary or stored, and so has another key. */
export function moveDraft(from, to) {
  const draft = readDraft(from);
  changeDraft(from, EMPTY_DRAFT);
  restoreDraft(to, draft, draft.error ?? readDraft(to).error);
}

onFrame("conversation_deleted", ({ conversation }) => changeDraft(`draft:${conversation}`, { ...EMPTY_DRAFT, edits: {} }));
