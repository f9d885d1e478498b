// What the chat page uses: choosing collections, and a chat's own documents.
import { api, conversationUrl } from "../js/lib/api.js";
import { Loaded } from "../js/lib/controls.js";
import { Dialog } from "../js/lib/dialog.js";
import { _ } from "../js/lib/i18n.js";
import { html, useEffect, useLoad } from "../js/lib/view.js";
import { countOf, DocumentList, isUnread, POLL_MS, upload, useDocuments } from "./documents.js";
import { DocumentText } from "./preview.js";

const documentsOfChat = (id) => `${conversationUrl(id)}documents/`;

export function CollectionPicker({ value, onChange }) {
  return html`<${Loaded} result=${useLoad(() => api.all("/api/collections/"))}>${(collections) => {
    const lost = value.filter((id) => !collections.some((collection) => collection.id === id));
    const choice = (id, name, detail) => html`<li key=${id}><label class="check grow">
      <input type="checkbox" checked=${value.includes(id)}
        onChange=${({ target }) => onChange(target.checked ? [...value, id] : value.filter((other) => other !== id))} />
      <span class="grow truncate">${name}</span><small class="muted">${detail}</small>
    </label></li>`;
    return html`<div>
      <ul class="list">
        ${collections.map((collection) => choice(collection.id, collection.name, countOf(collection)))}
        ${lost.map((id) => choice(id, _("A collection that is no longer available")))}
      </ul>
      <a href="/knowledge" class="small">${collections.length ? _("Manage collections") : _("Create your first collection")}</a>
    </div>`;
  }}<//>`;
}

export function ChatDocuments({ conversation }) {
  const url = documentsOfChat(conversation);
  const documents = useDocuments(url);
  if (documents.data?.length === 0) return null;
  const list = (all) => html`<${DocumentList} url=${url} documents=${all} editable onChange=${documents.reload} />`;
  return html`<div><h3>${_("Files in this chat")}</h3><${Loaded} result=${documents}>${list}<//></div>`;
}

/** One of them: its row, with the menu that replaces or removes it, above its text. */
export function ChatFile({ conversation, file, close }) {
  const url = documentsOfChat(conversation);
  const documents = useDocuments(url);
  const document = documents.data?.find(({ id }) => id === file.id);
  useEffect(() => void (documents.data && !document && close()), [documents.data]);
  return html`<${Dialog} title=${document?.name ?? file.name} close=${close} kind="side preview">
    <${Loaded} result=${documents}>${() => document && html`
      <${DocumentList} url=${url} documents=${[{ ...document, error: "", warning: "" }]} editable previewed onChange=${documents.reload} />
      <${DocumentText} key=${document.updated_at} url="${url}${file.id}/" document=${document} editable />`}<//>
  <//>`;
}

export const addDocument = (conversation, file, onProgress) => upload(documentsOfChat(conversation), file, { onProgress });

/** Resolves to the reason if the file cannot be read, and to nothing once it has been read or no longer `matters()`. */
export async function whenRead(conversation, id, matters) {
  while (matters()) {
    const document = await api.get(`${documentsOfChat(conversation)}${id}/`);
    if (!isUnread(document)) return matters() && document.error;
    await new Promise((resolve) => setTimeout(resolve, POLL_MS / 2));
  }
}
