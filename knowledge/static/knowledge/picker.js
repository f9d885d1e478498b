// What the chat page uses: choosing collections, and a chat's own documents.
import { api, conversationUrl } from "../js/lib/api.js";
import { Loaded } from "../js/lib/controls.js";
import { _ } from "../js/lib/i18n.js";
import { html, useLoad } from "../js/lib/view.js";
import { countOf, DocumentList, isUnread, POLL_MS, upload, useDocuments } from "./documents.js";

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

/** All of the chat's files or, with `only`, that one. */
export function ChatDocuments({ conversation, only }) {
  const url = documentsOfChat(conversation);
  const documents = useDocuments(url);
  if (documents.data?.length === 0 && !only) return null;
  const list = (all) => html`<${DocumentList} url=${url} documents=${all.filter(({ id }) => id === (only ?? id))} editable onChange=${documents.reload} />`;
  return html`<div>${!only && html`<h3>${_("Files in this chat")}</h3>`}<${Loaded} result=${documents}>${list}<//></div>`;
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
