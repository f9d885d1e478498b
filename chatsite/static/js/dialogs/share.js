// Read-only links to a snapshot of a conversation.
import { api, conversationUrl } from "../lib/api.js";
import { CopyButton, Field, Form, IconButton, Loaded } from "../lib/controls.js";
import { Dialog } from "../lib/dialog.js";
import { _, formatDateTime, ngettext } from "../lib/i18n.js";
import { reporting } from "../lib/toast.js";
import { html, useLoad } from "../lib/view.js";

const DAY_MS = 24 * 3600 * 1000;

function expiryOf({ expires_at: time }) {
  return time && (Date.parse(time) < Date.now() ? _("Expired") : _("Until %(time)s", { time: formatDateTime(time) }));
}

function Link({ share, onRevoke }) {
  const address = new URL(share.url, location.origin).href;
  return html`<li>
    <div class="grow">
      <p class="truncate"><a href=${address} target="_blank" rel="noreferrer">${address}</a></p>
      <p class="muted small">${[formatDateTime(share.created_at), share.members_only && _("Members only"), expiryOf(share)].filter(Boolean).join(" · ")}</p>
    </div>
    <${CopyButton} text=${address} label=${_("Copy link")} />
    <${IconButton} icon="trash" label=${_("Revoke link")} onClick=${onRevoke} />
  </li>`;
}

export default function Share({ chat, close }) {
  const url = `${conversationUrl(chat.id)}shares/`;
  const shares = useLoad(() => api.all(url));
  const revoke = reporting((share) => api.delete(`${url}${share.id}/`).then(shares.reload));
  function create({ readers, days }) {
    const limits = { members_only: readers === "members", expires_at: days ? new Date(Date.now() + days * DAY_MS) : null };
    return api.post(url, limits).then(shares.reload);
  }
  return html`<${Dialog} title=${_("Share this chat")} close=${close}>
    <p class="muted">
      ${_("The link shows the messages so far, and a member can continue from them in a copy. Later messages, images, reasoning and the memories behind the replies are left out.")}
    </p>
    <${Loaded} result=${shares}>${(links) => links.length > 0 && html`<ul class="list">
      ${links.map((share) => html`<${Link} key=${share.id} share=${share} onRevoke=${() => revoke(share)} />`)}
    </ul>`}<//>
    <${Form} submit=${_("Create link")} onSubmit=${create}>
      <div class="columns">
        <${Field} label=${_("Who can read it")} name="readers" as="select">
          <option value="">${_("Anyone with the link")}</option>
          <option value="members">${_("Members only")}</option>
        <//>
        <${Field} label=${_("The link works")} name="days" as="select">
          <option value="">${_("Until revoked")}</option>
          ${[1, 7, 30].map((days) => html`<option value=${days}>${ngettext("For %(count)s day", "For %(count)s days", days)}</option>`)}
        <//>
      </div>
    <//>
  <//>`;
}
