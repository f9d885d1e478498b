// Projects in the sidebar. An open one lists its latest chats.
import { Icon, IconButton } from "../lib/controls.js";
import { _ } from "../lib/i18n.js";
import { html, useEffect, useState } from "../lib/view.js";
import { chats, loadProjectChats } from "./conversations.js";
import { openLazily } from "./lazy.js";
import { projectIcon, projectPath, projects } from "./projects.js";
import { thread } from "./thread.js";

const MOST_CHATS = 8;

function Contents({ project, row }) {
  const { items, round } = chats.use();
  useEffect(() => void loadProjectChats(project.id, MOST_CHATS + 1), [round]);
  const own = items.filter((chat) => chat.project === project.id && !chat.pinned);
  return html`<ul class="folder-chats">
    ${own.slice(0, MOST_CHATS).map(row)}
    ${own.length > MOST_CHATS && html`<li><a class="nav-item muted" href=${projectPath(project.id)}>${_("Show more")}</a></li>`}
  </ul>`;
}

function Folder({ project, row }) {
  const isHere = thread.use((state) => state.settings.project === project.id);
  const isBlank = thread.use((state) => state.blank);
  const [isOpen, setOpen] = useState(isHere);
  useEffect(() => void (isHere && setOpen(true)), [isHere]);
  return html`<li>
    <div class="chat-row folder">
      <a class="nav-item" href=${projectPath(project.id)} aria-current=${isHere && isBlank ? "page" : undefined}>
        <${Icon} name=${projectIcon(project)} /><span class="grow truncate">${project.name}</span>
      </a>
      <${IconButton} icon=${isOpen ? "chevron-down" : "chevron-right"} label=${_("Chats in %(name)s", project)}
        aria-expanded=${isOpen} onClick=${() => setOpen(!isOpen)} />
    </div>
    ${isOpen && html`<${Contents} project=${project} row=${row} />`}
  </li>`;
}

/** `row(chat)` draws a chat as the rest of the sidebar does. */
export function Folders({ row }) {
  const { items } = projects.use();
  return html`<div class="folders">
    ${items.length > 0 && html`<h2>${_("Projects")}</h2>
      <ul>${items.map((project) => html`<${Folder} key=${project.id} project=${project} row=${row} />`)}</ul>`}
    <button class="nav-item muted" onClick=${() => openLazily("project")}><${Icon} name="folder-plus" />${_("New project")}</button>
  </div>`;
}
