// Bringing data in, taking it out, and deleting all of it.
import { api } from "../lib/api.js";
import { Field, Form } from "../lib/controls.js";
import { Dialog, openDialog } from "../lib/dialog.js";
import { _ } from "../lib/i18n.js";
import { leaveSite } from "../lib/storage.js";
import { boot, html } from "../lib/view.js";
import { Section, Setting } from "./layout.js";

function DeleteAccount({ close }) {
  const proof = boot.has_password
    ? { label: _("Password"), type: "password", autocomplete: "current-password" }
    : { label: _("Type your username to confirm"), autocomplete: "off" };
  return html`<${Dialog} title=${_("Delete your account?")} close=${close}>
    <${Form} submit=${_("Delete for good")} danger onCancel=${close} onSubmit=${(values) => api.post("/api/auth/delete/", values).then(leaveSite)}>
      <p class="muted">${_("Your chats, memories, documents and keys are deleted at once. This cannot be undone.")}</p>
      ${boot.me.is_staff && html`<p class="muted">${_("The assistants and collections that you shared go to another administrator, and your name stays in the audit log.")}</p>`}
      <${Field} name="password" required autofocus ...${proof} />
    <//>
  <//>`;
}

export function Data() {
  return html`<${Section} id="data" title=${_("Your data")}>
    <${Setting} title=${_("History")} hint=${_("Bring your chats from ChatGPT, Claude, DeepSeek and others, or download everything.")}>
      <a class="button" href="/transfer">${_("Import and export")}</a>
    <//>
    <${Setting} title=${_("Account")} hint=${_("Delete it, with everything that it holds.")}>
      <button class="button danger" onClick=${() => openDialog(DeleteAccount)}>${_("Delete account")}</button>
    <//>
  <//>`;
}
