// Read-only links to a snapshot of a conversation.
import { api, conversationUrl } from "../lib/api.js";
import { CopyButton, Form, IconButton, Loaded } from "../lib/controls.js";
import { Dialog } from "../lib/dialog.js";
import { _, formatDateTime } from "../lib/i18n.js";
import { reporting } from "../lib/toast.js";
import { html, useLoad } from "../lib/view.js";

function Link({ share, onRevoke }) {
  const address = new URL(share.url, location.origin).href;
  return html`<li>
    <div class="grow">
      <p class="truncate"><a href=${address} target="_blank" rel="noreferrer">${address}</a></p>
      <p class="muted small">${formatDateTime(share.created_at)}</p>
    </div>
    <${CopyButton} text=${address} label=${_("Copy link")} />
    <${IconButton} icon="trash" label=${_("Revoke link")} onClick=${onRevoke} />
  </li>`;
}

export default function Share({ chat, close }) {
  const url = `${conversationUrl(chat.id)}shares/`;
  const shares = useLoad(() => api.all(url));
  const revoke = reporting((share) => api.delete(`${url}${share.id}/`).then(shares.reload));
  return html`<${Dialog} title=${_("Share this chat")} close=${close}>
    <p class="muted">
      ${_("Anyone with the link can read the messages so far. Later messages, images, reasoning and the memories behind the replies are left out.")}
    </p>
    <${Loaded} result=${shares}>${(links) => links.length > 0 && html`<ul class="list">
      ${links.map((share) => html`<${Link} key=${share.id} share=${share} onRevoke=${() => revoke(share)} />`)}
    </ul>`}<//>
    <${Form} submit=${_("Create link")} onSubmit=${() => api.post(url).then(shares.reload)} />
  <//>`;
}
