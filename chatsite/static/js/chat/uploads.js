// Files added to a chat. They go with the next message, images as they are and anything else as a document.
import { api, conversationUrl } from "../lib/api.js";
import { _ } from "../lib/i18n.js";
import { changeDraft, draftKey, moveDraft, readDraft, uploads } from "./drafts.js";
import { currentChoice } from "./models.js";
import { adoptAddress } from "./navigation.js";
import { newId, setConversation, subscribe, thread } from "./thread.js";

const MAX_IMAGE_BYTES = 30 * 1024 * 1024;
const MAX_IMAGES = 8;

// Many systems know no type for HEIC. Other pictures, such as a TIFF scan, are read as documents.
const isImage = ({ type, name }) => /^image\/(png|jpeg|webp|gif|hei[cf]|avif)$/.test(type) || /\.hei[cf]$/i.test(name);

const loadKnowledge = () => import("../../knowledge/picker.js");

const clearUploads = (test) => uploads.set({ files: uploads.state.files.filter((file) => !test(file)) });

const update = (id, changes) =>
  uploads.set({ files: uploads.state.files.map((file) => (file.id === id ? { ...file, ...changes } : file)) });

function checkImage(file) {
  const { model } = currentChoice();
  const underWay = uploads.state.files.filter((other) => other.isImage && other.chat === thread.state.id).length;
  if (model && !model.accepts_images) throw new Error(_("%(model)s cannot see images. Choose a model that can.", { model: model.label }));
  if (file.size > MAX_IMAGE_BYTES) throw new Error(_("An image can be up to 30 MB."));
  if (readDraft(draftKey(thread.state)).images.length + underWay >= MAX_IMAGES) throw new Error(_("A message can have up to 8 images."));
}

let storing = null;

/** A document belongs to a stored conversation, so a new chat is stored first, and takes its draft along. */
async function storeChat() {
  const before = thread.state;
  const conversation = await api.post("/api/conversations/", { id: before.id, ...before.settings });
  if (thread.state.id !== before.id) return;
  setConversation(conversation);
  moveDraft(draftKey(before), draftKey(thread.state));
  adoptAddress();
  subscribe();
}

async function addFile(file) {
  const origin = thread.state;
  const key = () => draftKey(thread.state.id === origin.id ? thread.state : origin);
  const upload = { id: newId(), chat: origin.id, name: file.name, isImage: isImage(file), progress: 0 };
  const onProgress = (progress) => update(upload.id, { progress });
  try {
    if (upload.isImage) checkImage(file);
    uploads.set({ files: [...uploads.state.files, upload] });
    if (upload.isImage) {
      const image = await api.upload("/api/attachments/", file, { onProgress });
      const { images, error } = readDraft(key());
      changeDraft(key(), { images: [...images, image], error });
    } else {
      if (origin.blank) await (storing ??= storeChat().finally(() => (storing = null)));
      const { addDocument, whenRead } = await loadKnowledge();
      const { id, name } = await addDocument(origin.id, file, onProgress);
      if (thread.state.id === origin.id) setConversation({ ...thread.state.conversation, has_documents: true });
      const { documents, error } = readDraft(key());
      changeDraft(key(), { documents: [...documents.filter((other) => other.id !== id), { id, name }], error });
      clearUploads((other) => other.id === upload.id);
      // The message can be sent meanwhile, and then its reply waits for the file.
      const isInDraft = () => readDraft(key()).documents.some((other) => other.id === id);
      const failure = await whenRead(origin.id, id, isInDraft);
      if (failure) await removeDocument(origin.id, key(), id).then(() => Promise.reject(new Error(failure)));
    }
  } catch (error) {
    const reasons = [readDraft(key()).error?.message, _("%(name)s: %(reason)s", { name: file.name, reason: error.message })];
    changeDraft(key(), { error: new Error(reasons.filter(Boolean).join("\n")) });
  }
  clearUploads(({ id }) => id === upload.id);
}

export async function removeDocument(chat, key, id) {
  const { documents, error } = readDraft(key);
  changeDraft(key, { documents: documents.filter((other) => other.id !== id), error });
  await api.delete(`${conversationUrl(chat)}documents/${id}/`);
}

export function addFiles(files) {
  changeDraft(draftKey(thread.state), { error: null });
  [...files].forEach(addFile);
}
