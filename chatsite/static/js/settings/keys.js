// Listing and revoking API keys.
import { api } from "../lib/api.js";
import { Form, Icon, IconButton, Loaded } from "../lib/controls.js";
import { confirmDialog, Dialog, openDialog } from "../lib/dialog.js";
import { _, formatDate, formatNumber } from "../lib/i18n.js";
import { reporting } from "../lib/toast.js";
import { createStore, html, useLoad } from "../lib/view.js";
import { Section, Setting } from "./layout.js";
import { AssistantChoices, chosenAssistants, NewKey } from "./new-key.js";

/** Set by another section that has changed the keys. */
export const keyChanges = createStore({});

function KeyAssistants({ apiKey: key, close }) {
  const save = (_values, form) => api.patch(`/api/keys/${key.id}/`, { assistants: chosenAssistants(form) }).then(close);
  return html`<${Dialog} title=${key.name} close=${close}>
    <${Form} submit=${_("Save")} onSubmit=${save} onCancel=${close}><${AssistantChoices} chosen=${key.assistants} /><//>
  <//>`;
}

function Key({ apiKey: key, onRevoke, onChange }) {
  const turnOn = reporting(() => api.patch(`/api/keys/${key.id}/`, { enabled: true }).then(onChange));
  const expired = key.expires_at && Date.parse(key.expires_at) < Date.now();
  const badges = [key.personal ? _("Personal") : _("Integration"), key.read_only && _("Read-only"), key.remember && _("Remembers")];
  const details = [
    key.last_used_at ? _("Last used %(date)s", { date: formatDate(key.last_used_at) }) : _("Never used"),
    key.project && _("Only for %(name)s", { name: key.project_name }),
    key.end_user && _("Only for %(name)s", { name: key.end_user }),
    key.daily_tokens !== null && _("%(count)s tokens a day", { count: formatNumber(key.daily_tokens) }),
    key.expires_at && !expired && _("Expires %(date)s", { date: formatDate(key.expires_at) }),
  ];
  return html`<li>
    <${Icon} name="key-round" />
    <div class="grow">
      <p class="row wrap">
        <strong class="truncate">${key.name}</strong>
        ${badges.map((text) => text && html`<span class="badge">${text}</span>`)}
        ${expired && html`<span class="badge danger">${_("Expired")}</span>`}
        ${!key.enabled && html`<span class="badge danger">${_("Switched off")}</span>`}
      </p>
      <p class="muted small plain-text"><code>${key.prefix}…</code> · ${details.filter(Boolean).join(" · ")}</p>
      ${!key.enabled && html`<p class="muted small">${_("Keys are switched off when the site is restored from a backup. Turn it on only if you still trust it.")}</p>`}
      <div class="row wrap key-actions">
        ${!key.enabled && html`<button class="button small" onClick=${turnOn}>${_("Turn on")}</button>`}
        ${key.end_user && html`<button class="button small" onClick=${() => openDialog(KeyAssistants, { apiKey: key }).then(onChange)}>${_("Assistants")}</button>`}
      </div>
    </div>
    <${IconButton} icon="trash" label=${_("Revoke %(name)s", { name: key.name })} onClick=${onRevoke} />
  </li>`;
}

export function Keys() {
  const keys = useLoad(() => api.all("/api/keys/"), [keyChanges.use()]);
  const revoke = reporting(async ({ id, name }) => {
    const question = { title: _("Revoke %(name)s?", { name }), text: _("Programs that use this key stop working at once."), action: _("Revoke") };
    if (await confirmDialog(question)) await api.delete(`/api/keys/${id}/`).then(keys.reload);
  });
  const hint = html`${_("For scripts, desktop clients and coding agents.")} <a href="/api/docs/">${_("API reference")}</a>`;
  return html`<${Section} id="keys" title=${_("API keys")}>
    <${Setting} title=${_("Use Longthread from other programs")} hint=${hint}>
      <button class="button" onClick=${() => openDialog(NewKey).then(keys.reload)}><${Icon} name="plus" />${_("New key")}</button>
    <//>
    <${Loaded} result=${keys}>${(all) => all.length > 0 && html`<ul class="list">
      ${all.map((key) => html`<${Key} key=${key.id} apiKey=${key} onRevoke=${() => revoke(key)} onChange=${keys.reload} />`)}
    </ul>`}<//>
  <//>`;
}
