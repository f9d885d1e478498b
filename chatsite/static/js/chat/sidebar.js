import { api, chatPath } from "../lib/api.js";
import { Icon, IconButton, Spinner } from "../lib/controls.js";
import { _, formatMonth } from "../lib/i18n.js";
import { MenuButton, menuTrigger } from "../lib/menu.js";
import { boot, html, memo, useEffect, useRef } from "../lib/view.js";
import { chats, isFiltered, listedChats, loadMore, showList } from "./conversations.js";
import { Folders } from "./folders.js";
import { openLazily } from "./lazy.js";
import { accountMenu, chatMenu, titleOf } from "./menus.js";
import { toggleSidebar } from "./navigation.js";
import { selection, startSelecting, toggleSelected } from "./selection.js";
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
  <${MenuButton} label=${_("Options for %(title)s", { title: titleOf(chat) })} items=${() => [selectItem(chat.id), ...chatMenu(chat)]} />
</li>`;

const selectItem = (id) => ({ label: _("Select chats"), icon: "list-checks", run: () => startSelecting(id) });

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

async function filterMenu() {
  const { results: tags } = await api.get("/api/tags/");
  const { filter } = chats.state;
  const choice = (label, icon, chosen) => ({
    label,
    icon,
    checked: chosen.tag === filter.tag && chosen.archived === filter.archived,
    run: () => showList(chosen),
  });
  return [
    choice(_("All chats"), "message-circle", {}),
    choice(_("Archived"), "archive", { archived: true }),
    tags.length && { heading: _("Tags") },
    ...tags.map(({ name }) => choice(name, "tag", { tag: name })),
    "-",
    selectItem(),
  ];
}

function ChatList() {
  const { next, filter } = chats.use();
  const items = listedChats(chats.state);
  const openId = thread.use((state) => state.id);
  const filterName = filter.archived ? _("Archived") : filter.tag;
  const Bar = selection.use((state) => state.ids && state.Bar);
  const row = (chat) => html`<${ChatRow} key=${chat.id} chat=${chat} current=${chat.id === openId} />`;
  return html`${Bar && html`<${Bar} />`}
    <div class="list-filter" hidden=${Boolean(Bar)}>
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
