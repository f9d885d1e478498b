import { chatPath } from "../lib/api.js";
import { Icon, IconButton, Spinner } from "../lib/controls.js";
import { _, formatMonth } from "../lib/i18n.js";
import { MenuButton, menuTrigger } from "../lib/menu.js";
import { boot, html, memo, useEffect, useRef } from "../lib/view.js";
import { chats, isFiltered, listedChats, loadMore, selection, showList, titleOf } from "./conversations.js";
import { Folders } from "./folders.js";
import { accountMenu, chatMenu, filterMenu, Lazy, openLazily } from "./lazy.js";
import { toggleSidebar } from "./navigation.js";
import { MODIFIER } from "./shortcuts.js";
import { thread } from "./thread.js";

export const LOGO = new URL("../../logo.svg", import.meta.url).pathname;

function groupByDate(items) {
  const now = new Date();
  const daysAgo = (days) => new Date(now.getFullYear(), now.getMonth(), now.getDate() - days).getTime();
  const periods = [
    [daysAgo(0), _("Today")],
    [daysAgo(1), _("Yesterday")],
    [daysAgo(7), _("Previous 7 days")],
    [daysAgo(30), _("Previous 30 days")],
  ];
  const periodOf = (time) => periods.find(([start]) => time >= start)?.[1] ?? formatMonth(time);
  const pinnedFirst = items.toSorted((a, b) => b.pinned - a.pinned);
  return [...Map.groupBy(pinnedFirst, (chat) => (chat.pinned ? _("Pinned") : periodOf(Date.parse(chat.updated_at))))];
}

/** With Shift, also the rows between this one and the one clicked before. */
function toggleSelected(id, { shiftKey, target }) {
  const { ids, last } = selection.state;
  const shown = [...target.closest(".sidebar").querySelectorAll("[data-chat]")].map((row) => row.dataset.chat);
  const ends = [shown.indexOf(id), shown.indexOf(shiftKey && shown.includes(last) ? last : id)];
  const changed = new Set(ids);
  for (const each of shown.slice(Math.min(...ends), Math.max(...ends) + 1)) changed[ids.has(id) ? "delete" : "add"](each);
  selection.set({ ids: changed, last: id });
}

const ChoiceRow = ({ chat, selected }) => html`<li class="chat-row" data-chat=${chat.id}>
  <label class="nav-item">
    <input type="checkbox" checked=${selected} onClick=${(event) => toggleSelected(chat.id, event)} />
    <span class="grow truncate">${titleOf(chat)}</span>
  </label>
</li>`;

const LinkRow = ({ chat, current }) => html`<li class="chat-row">
  <a class="nav-item" href=${chatPath(chat.id)} title=${chat.title} aria-current=${current ? "page" : undefined}>
    <span class="truncate">${titleOf(chat)}</span>
    ${chat.tags.length > 0 && html`<span class="badge"><span class="truncate">${chat.tags[0]}</span></span>`}
  </a>
  <${MenuButton} label=${_("Options for %(title)s", { title: titleOf(chat) })} items=${() => chatMenu(chat, true)} />
</li>`;

const ChatRow = memo((props) => {
  const selected = selection.use(({ ids }) => ids?.has(props.chat.id));
  return selected === undefined ? LinkRow(props) : ChoiceRow({ ...props, selected });
});

function MoreChats() {
  const element = useRef();
  useEffect(() => {
    const root = element.current.parentElement;
    const watcher = new IntersectionObserver(([seen]) => seen.isIntersecting && loadMore(), { root, rootMargin: "400px" });
    watcher.observe(element.current);
    return () => watcher.disconnect();
  }, []);
  return html`<div ref=${element} class="empty"><${Spinner} /></div>`;
}

function ChatList() {
  const { next, filter } = chats.use();
  const items = listedChats(chats.state);
  const openId = thread.use((state) => state.id);
  const filterName = filter.archived ? _("Archived") : filter.tag;
  const isSelecting = selection.use(({ ids }) => Boolean(ids));
  const row = (chat) => html`<${ChatRow} key=${chat.id} chat=${chat} current=${chat.id === openId} />`;
  return html`${isSelecting && html`<${Lazy} module="selection-bar" />`}
    <div class="list-filter" hidden=${isSelecting}>
      <button class="chip" aria-pressed=${Boolean(filterName)} ...${menuTrigger(filterMenu)}>
        <span class="truncate">${filterName ?? _("All chats")}</span><${Icon} name="chevron-down" />
      </button>
      ${filterName && html`<${IconButton} icon="x" label=${_("Show all chats")} onClick=${() => showList({})} />`}
    </div>
    <div class="chat-list">
      ${!isFiltered(filter) && html`<${Folders} row=${row} />`}
      ${groupByDate(items).map(
        ([name, group]) => html`<div key=${name}>
          <h2>${name}</h2>
          <ul>${group.map(row)}</ul>
        </div>`,
      )}
      ${next ? html`<${MoreChats} key=${next} />` : !items.length && html`<p class="empty">${_("No chats here yet")}</p>`}
    </div>`;
}

export function Sidebar() {
  const { username } = boot.me;
  return html`<nav class="sidebar" aria-label=${_("Chats")}>
    <div class="sidebar-top">
      <a class="brand" href="/"><img src=${LOGO} alt="" width="26" height="26" />Longthread</a>
      <${IconButton} icon="panel-left" label=${_("Hide sidebar")} onClick=${toggleSidebar} />
    </div>
    <a class="nav-item" href="/"><${Icon} name="square-pen" />${_("New chat")}</a>
    <button class="nav-item" onClick=${() => openLazily("search")}>
      <${Icon} name="search" /><span class="grow">${_("Search")}</span><kbd aria-hidden="true">${MODIFIER} K</kbd>
    </button>
    <a class="nav-item" href="/memory"><${Icon} name="brain" />${_("Memory")}</a>
    <a class="nav-item" href="/knowledge"><${Icon} name="library" />${_("Knowledge")}</a>
    <${ChatList} />
    <button class="nav-item account" aria-label=${_("Account: %(name)s", { name: username })} ...${menuTrigger(accountMenu)}>
      <span class="avatar">${[...username][0]}</span><span class="grow truncate">${username}</span><${Icon} name="ellipsis" />
    </button>
  </nav>`;
}
