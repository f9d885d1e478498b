// Listing and revoking the apps that reach /mcp through OAuth.
import { api } from "../lib/api.js";
import { CopyButton, Icon, IconButton, Loaded } from "../lib/controls.js";
import { confirmDialog } from "../lib/dialog.js";
import { _, formatDate } from "../lib/i18n.js";
import { reporting } from "../lib/toast.js";
import { html, useLoad } from "../lib/view.js";
import { keyChanges } from "./keys.js";
import { Section, Setting } from "./layout.js";

function App({ grant, onRevoke }) {
  const details = [
    grant.site || _("A program on your device"),
    grant.project && _("Only for %(name)s", { name: grant.project_name }),
    grant.last_used_at ? _("Last used %(date)s", { date: formatDate(grant.last_used_at) }) : _("Never used"),
  ];
  return html`<li>
    <${Icon} name="plug" />
    <div class="grow">
      <p class="row wrap">
        <strong class="truncate">${grant.name}</strong>
        ${grant.read_only && html`<span class="badge">${_("Read-only")}</span>`}
      </p>
      <p class="muted small plain-text">${details.filter(Boolean).join(" · ")}</p>
    </div>
    <${IconButton} icon="trash" label=${_("Revoke %(name)s", { name: grant.name })} onClick=${onRevoke} />
  </li>`;
}

export function ConnectedApps() {
  const grants = useLoad(() => api.all("/api/grants/"), [keyChanges.use()]);
  const revoke = reporting(async ({ id, name }) => {
    const question = { title: _("Revoke %(name)s?", { name }), text: _("It loses access to your memory at once."), action: _("Revoke") };
    if (await confirmDialog(question)) await api.delete(`/api/grants/${id}/`).then(grants.reload);
  });
  const address = `${location.origin}/mcp`;
  const hint = html`${_("Add this address as a connector or MCP server, then sign in when asked:")} <code class="plain-text">${address}</code>`;
  return html`<${Section} id="apps" title=${_("Connected apps")}>
    <${Setting} title=${_("Use your memory in ChatGPT, Claude and other apps")} hint=${hint}>
      <${CopyButton} text=${address} label=${_("Copy %(name)s", { name: address })} />
    <//>
    <${Loaded} result=${grants}>${(all) => all.length > 0 && html`<ul class="list">
      ${all.map((grant) => html`<${App} key=${grant.id} grant=${grant} onRevoke=${() => revoke(grant)} />`)}
    </ul>`}<//>
  <//>`;
}
