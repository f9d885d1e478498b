import { Icon, IconButton } from "../lib/controls.js";
import { _ } from "../lib/i18n.js";
import { MenuButton } from "../lib/menu.js";
import { html, useEffect } from "../lib/view.js";
import { changeSettings, titleOf } from "./conversations.js";
import { draftKey, moveDraft } from "./drafts.js";
import { chatMenu, openLazily } from "./lazy.js";
import { layout, toggleSidebar } from "./navigation.js";
import { projectIcon, projectPath, useProject } from "./projects.js";
import { thread } from "./thread.js";

function TemporarySwitch({ temporary }) {
  function toggle() {
    const before = draftKey(thread.state);
    changeSettings({ temporary: !temporary });
    moveDraft(before, draftKey(thread.state));
    // In the address, so that a reload does not turn it into a chat that is remembered.
    history.replaceState(null, "", location.pathname + (temporary ? "" : "?temporary"));
  }
  return html`<button class="chip" aria-pressed=${temporary} onClick=${toggle}>
    <${Icon} name="message-circle-dashed" />${_("Temporary chat")}
  </button>`;
}

export function Header() {
  const { sidebar, narrow } = layout.use();
  const blank = thread.use((state) => state.blank);
  const chat = thread.use((state) => state.conversation);
  const temporary = thread.use((state) => Boolean(state.settings.temporary));
  const project = useProject(thread.use((state) => state.settings.project));
  // A temporary chat's title would stay in the browser's history.
  const title = temporary ? _("Temporary chat") : titleOf(chat);
  useEffect(() => {
    document.title = chat ? `${title} · Longthread` : "Longthread";
  }, [title, chat]);
  return html`<header class="chat-header">
    ${(narrow || !sidebar) && html`<${IconButton} icon="panel-left" label=${_("Show sidebar")} onClick=${toggleSidebar} />`}
    ${project && (chat || temporary) && html`<a class="chip in-project" href=${projectPath(project.id)}>
      <${Icon} name=${projectIcon(project)} /><span class="truncate">${project.name}</span>
    </a>`}
    <h1 class=${chat ? "truncate" : "visually-hidden"}>${title}</h1>
    ${chat?.archived && html`<span class="badge">${_("Archived")}</span>`}
    <span class="grow" />
    ${blank && html`<${TemporarySwitch} temporary=${temporary} />`}
    ${!blank && !sidebar && html`<a class="icon-button" href="/" aria-label=${_("New chat")} title=${_("New chat")}>
      <${Icon} name="square-pen" />
    </a>`}
    ${chat && !temporary && !narrow && html`<${IconButton} icon="share" label=${_("Share")} onClick=${() => openLazily("share", { chat })} />`}
    ${chat && html`<${MenuButton} label=${_("Chat options")} items=${() => chatMenu(chat)} />`}
  </header>`;
}
