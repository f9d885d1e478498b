// What a project's page shows around the message box: its name above, and its chats, files and memory below.
import { FactForm } from "../../facts/form.js";
import { Facts } from "../../facts/list.js";
import { changed } from "../../facts/store.js";
import { Uploader } from "../../knowledge/collection.js";
import { DocumentList, useDocuments } from "../../knowledge/documents.js";
import { api, chatPath } from "../lib/api.js";
import { Empty, Icon, IconButton, Loaded } from "../lib/controls.js";
import { openDialog } from "../lib/dialog.js";
import { _, formatDate } from "../lib/i18n.js";
import { MenuButton } from "../lib/menu.js";
import { html, useLoad, useState } from "../lib/view.js";
import { chats, titleOf } from "./conversations.js";
import { openLazily } from "./lazy.js";
import { chatMenu } from "./menus.js";
import { describeIsolation, projectIcon, PROJECTS_URL } from "./projects.js";

const PAGE_SIZE = 50;

document.head.append(Object.assign(document.createElement("link"), { rel: "stylesheet", href: new URL("../../facts/facts.css", import.meta.url) }));

export function ProjectHeading({ project }) {
  return html`<div class="project-heading">
    <div class="row">
      <${Icon} name=${projectIcon(project)} /><h2 class="grow truncate">${project.name}</h2>
      <${IconButton} icon="settings" label=${_("Project settings")} onClick=${() => openLazily("project", { project })} />
      <${IconButton} icon="trash" label=${_("Delete project")} onClick=${() => openLazily("delete-project", { project })} />
    </div>
    <p class="muted">${describeIsolation(project.isolated)}</p>
  </div>`;
}

function Chats({ project }) {
  const [showsAll, setShowsAll] = useState(false);
  async function load() {
    const query = { project: project.id, limit: PAGE_SIZE };
    return showsAll ? { results: await api.all("/api/conversations/", query) } : api.get("/api/conversations/", query);
  }
  const row = (chat) => html`<li key=${chat.id}>
    <a class="grow truncate" href=${chatPath(chat.id)}>${titleOf(chat)}</a><small class="muted">${formatDate(chat.updated_at)}</small>
    <${MenuButton} label=${_("Options for %(title)s", { title: titleOf(chat) })} items=${() => chatMenu(chat)} />
  </li>`;
  return html`<${Loaded} result=${useLoad(load, [showsAll, chats.use((state) => state.items)])}>${({ results, next }) =>
    results.length
      ? html`<ul class="list project-chats">${results.map(row)}</ul>
          ${next && html`<button class="button" onClick=${() => setShowsAll(true)}>${_("Show more")}</button>`}`
      : html`<${Empty} icon="message-circle">${_("Start a chat above, or move one here from its menu.")}<//>`}<//>`;
}

function Files({ project }) {
  const url = `${PROJECTS_URL}${project.id}/documents/`;
  const documents = useDocuments(url);
  return html`<${Loaded} result=${documents}>${(all) => html`<${Uploader} url=${url} documents=${all} onChange=${documents.reload} />
    <${DocumentList} url=${url} documents=${all} editable onChange=${documents.reload} />`}<//>`;
}

function Memory({ project }) {
  const add = async () => (await openDialog(FactForm, { project: project.id })) && changed();
  return html`<${Facts} query=${{ project: project.id }}>
      <${Empty} icon="brain">${_("No facts yet. Your chats can still recall what you said in earlier ones.")}<//>
    <//>
    <div class="row end">
      <a class="button" href="/memory?project=${project.id}">${_("Search and graph")}</a>
      <button class="button" onClick=${add}><${Icon} name="plus" />${_("Add a fact")}</button>
    </div>`;
}

export function ProjectContents({ project }) {
  const tabs = [[_("Chats"), Chats], [_("Files"), Files], [_("Memory"), Memory]];
  const [shown, setShown] = useState(0);
  return html`<div class="stack project-contents">
    <div class="tabs">${tabs.map(([label], at) => html`<button aria-pressed=${at === shown} onClick=${() => setShown(at)}>${label}</button>`)}</div>
    <${tabs[shown][1]} project=${project} />
  </div>`;
}
