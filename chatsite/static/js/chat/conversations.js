// The sidebar's list of conversations, and changes to them.
import { api, conversationUrl } from "../lib/api.js";
import { _ } from "../lib/i18n.js";
import { browserStorage } from "../lib/storage.js";
import { reporting, toast } from "../lib/toast.js";
import { boot, createStore } from "../lib/view.js";
import { changeDraft, draftKey } from "./drafts.js";
import { tellRemembered } from "./lazy.js";
import { leaveDeleted } from "./navigation.js";
import { onFrame, sendFrame } from "./socket.js";
import { setConversation, thread } from "./thread.js";

const LIST_URL = "/api/conversations/";

/** `filter` is `{}`, `{tag}` or `{archived: true}`. `round` advances when the list is read anew, without what folders added. */
export const chats = createStore({ items: [], next: null, filter: {}, round: 0 });

/** Chats that are being chosen, for selection-bar.js. `ids` is a Set, or null while none are. */
export const selection = createStore({ ids: null, last: null });

export const titleOf = (chat) => chat?.title || _("New chat");

export const isFiltered = ({ tag, archived }) => Boolean(tag || archived);

/** Without a filter, a project's chats are in its folder. */
export const listedChats = ({ items, filter }) => (isFiltered(filter) ? items : items.filter((chat) => !chat.project || chat.pinned));

function merge(arrived, items = chats.state.items) {
  const { tag, archived = false } = chats.state.filter;
  const byId = new Map([...items, ...arrived].map((chat) => [chat.id, chat]));
  return [...byId.values()]
    .filter((chat) => !chat.temporary && !chat.end_user && chat.archived === archived && (!tag || chat.tags.includes(tag)))
    .sort((a, b) => Date.parse(b.updated_at) - Date.parse(a.updated_at));
}

export const showList = reporting(async (filter = chats.state.filter) => {
  chats.set({ filter });
  const paged = isFiltered(filter) ? filter : { project: "none" };
  const [page, pinned] = await Promise.all([api.get(LIST_URL, paged), api.all(LIST_URL, { ...filter, pinned: true })]);
  if (filter === chats.state.filter) chats.set({ items: merge(page.results, pinned), next: page.next, round: chats.state.round + 1 });
});

export const loadMore = reporting(async () => {
  const { next } = chats.state;
  const page = await api.get(next);
  if (next === chats.state.next) chats.set({ items: merge(page.results), next: page.next });
});

export const loadProjectChats = reporting(async (project, limit) => {
  const { results } = await api.get(LIST_URL, { project, limit });
  chats.set({ items: merge(results) });
});

const show = (chat) => chats.set({ items: merge([chat]) });
const drop = (id) => chats.set({ items: chats.state.items.filter((chat) => chat.id !== id) });

export async function changeChat(id, changes) {
  const chat = await api.patch(conversationUrl(id), changes);
  show(chat);
  setConversation(chat);
}

export async function deleteChat(id) {
  await api.delete(conversationUrl(id));
  drop(id);
  leaveDeleted(id);
}

/** Changes the open chat, stored or not. The next new chat starts with the same model or assistant. */
export const changeSettings = reporting(async (changes) => {
  const { id, blank, settings } = thread.state;
  if (blank) {
    thread.set({ settings: { ...settings, ...changes } });
    if (!("temporary" in changes)) changeDraft(draftKey(thread.state), {});
  } else await changeChat(id, changes);
  if ("model" in changes) browserStorage.write("choice", { model: changes.model, assistant: changes.assistant });
});

chats.set({ items: merge(boot.conversations.results, boot.pinned), next: boot.conversations.next });

onFrame("conversation", ({ conversation }) => show(conversation));
onFrame("conversation_deleted", ({ conversation }) => drop(conversation));
onFrame("remembered", ({ conversation, facts }) => conversation === thread.state.id && tellRemembered(conversation, facts));
onFrame("list_reset", () => showList());
onFrame("open", ({ again }) => {
  sendFrame({ type: "watch" });
  if (again) showList();
});
