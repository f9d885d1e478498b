// The chat page.
import { api } from "../lib/api.js";
import { Empty, Icon } from "../lib/controls.js";
import { askToSignIn } from "../lib/dialog.js";
import { useFileDrop } from "../lib/files.js";
import { _, formatDateTime } from "../lib/i18n.js";
import { reporting } from "../lib/toast.js";
import { boot, createStore, html, render, useEffect, useLoad } from "../lib/view.js";
import { previews } from "../markdown/embeds.js";
import { Composer } from "./composer.js";
import { Header } from "./header.js";
import { addFiles, Lazy } from "./lazy.js";
import { catalog, useChoice } from "./models.js";
import { layout, showAddress, toggleSidebar } from "./navigation.js";
import { outbox } from "./outbox.js";
import { useProject } from "./projects.js";
import { Sidebar } from "./sidebar.js";
import { connect, connection, onFrame } from "./socket.js";
import "./stream.js";
import { thread } from "./thread.js";
import { Transcript } from "./transcript.js";
import { Greeting, Suggestions } from "./welcome.js";

// A screen reader hears each reply once, when it is whole, rather than token by token.
const spoken = createStore({ text: "" });
onFrame("done", ({ message }) => message.conversation === thread.state.id && spoken.set({ text: message.content }));

function Announcer({ id }) {
  useEffect(() => () => spoken.set({ text: "" }), [id]);
  return html`<div class="visually-hidden" aria-live="polite">${spoken.use().text}</div>`;
}

function ConnectionNotice() {
  const { status } = connection.use();
  return html`<div class="connection" role="status">
    ${status === "reconnecting" && html`<span class="badge memory"><${Icon} name="loader-circle" class="spin" />${_("Connection lost. Reconnecting…")}</span>`}
    ${status === "signed-out" && html`<button class="badge danger" onClick=${askToSignIn}>${_("You are signed out")}</button>`}
  </div>`;
}

function Unavailable({ error }) {
  return html`<div class="unavailable"><${Empty} icon="message-circle-dashed">
    <p>${error.status === 404 ? _("This chat was deleted, has expired or never existed.") : error.message}</p>
    <a class="button" href="/">${_("New chat")}</a>
  <//></div>`;
}

function DropCover() {
  return useFileDrop(addFiles) && html`<div class="dropzone active drop-cover"><${Icon} name="upload" />${_("Drop images or documents here")}</div>`;
}

function StarterNotice({ brief }) {
  const { model } = useChoice();
  const { starter } = catalog.state;
  return starter && (!model || model.is_starter) && html`<${Lazy} module="starter" starter=${starter} brief=${brief} />`;
}

function Chat({ id }) {
  const error = thread.use((state) => state.error);
  const temporary = thread.use((state) => state.settings.temporary);
  const expiry = thread.use((state) => state.conversation?.expires_at);
  const hasMessages = thread.use((state) => state.loading || state.messages.length > 0);
  const isSending = outbox.use(({ entries }) => entries.some(({ frame }) => frame.conversation === id));
  const empty = !hasMessages && !isSending;
  const projectId = thread.use((state) => state.blank && state.settings.project);
  const project = useProject(projectId);
  const { data: page } = useLoad(async () => projectId && import("./project-page.js"), [projectId]);
  const isProjectPage = empty && !temporary && Boolean(project);
  if (error) return html`<${Unavailable} error=${error} />`;
  if (projectId && !project) return html`<${Unavailable} error=${new Error(_("This project was deleted, or never existed."))} />`;
  return html`<div class="chat ${empty ? "empty-chat" : ""} ${temporary ? "temporary" : ""} ${isProjectPage ? "project-page" : ""}">
    ${empty ? !isProjectPage && html`<${Greeting} temporary=${temporary} />` : html`<${Transcript} />`}
    <div class="dock">
      ${isProjectPage && page && html`<${page.ProjectHeading} project=${project} />`}
      <${Composer} />
      ${isProjectPage ? page && html`<${page.ProjectContents} project=${project} />` : empty && !temporary && html`<${Suggestions} />`}
      ${expiry && html`<p class="footnote">${_("This chat will be deleted on %(time)s.", { time: formatDateTime(expiry) })}</p>`}
      <${StarterNotice} brief=${!empty} />
    </div>
    ${!isProjectPage && html`<${DropCover} />`}
  </div>`;
}

function App() {
  const { sidebar, narrow, panel } = layout.use();
  const id = thread.use((state) => state.id);
  const covered = sidebar && narrow;
  return html`${sidebar && html`<${Sidebar} />`}
    ${covered && html`<div class="scrim" onClick=${toggleSidebar} />`}
    <main inert=${covered || Boolean(panel && narrow)}>
      <${Header} /><${ConnectionNotice} /><${Chat} key=${id} id=${id} /><${Announcer} id=${id} />
    </main>
    ${panel}`;
}

previews.open = reporting(async (block, button) => (await import("./preview.js")).openPreview(block, button));

// Daily quotas and words like "yesterday" follow the user's clock. A zone that the server lacks leaves the old one.
onFrame("open", () => {
  const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
  if (timeZone !== boot.me.time_zone) api.patch("/api/auth/me/", { time_zone: timeZone }).catch(() => {});
});

showAddress({ conversation: boot.conversation, messages: boot.messages });
render(html`<${App} />`, document.getElementById("app"));
// After the first paint, which its requests would hold up. A tab in the background is not painted.
if (document.hidden) connect();
else requestAnimationFrame(() => setTimeout(connect));
