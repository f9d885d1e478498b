// One fact with what can be done to it, and the panel with its sources and history.
import { api, chatPath } from "../js/lib/api.js";
import { Icon, IconButton, Loaded } from "../js/lib/controls.js";
import { Dialog, confirmDialog, openDialog } from "../js/lib/dialog.js";
import { _, formatDate } from "../js/lib/i18n.js";
import { MenuButton } from "../js/lib/menu.js";
import { reporting } from "../js/lib/toast.js";
import { html, useLoad } from "../js/lib/view.js";
import { FactForm, KINDS } from "./form.js";
import { changed, projectOf, urlOf, useChanges } from "./store.js";

const ENDED = { superseded: _("Superseded"), corrected: _("Corrected"), dormant: _("Not in use") };

const period = ({ valid_from: from, valid_until: until }) => [from, until].filter(Boolean).map(formatDate).join(" – ");

const update = reporting((fact, changes) => api.patch(urlOf(fact), changes).then(changed));
const edit = async (fact) => (await openDialog(FactForm, { fact })) && changed();

const remove = reporting(async (fact) => {
  const after = fact.sources.length ? _("The messages that it came from stay in their chats, but are no longer recalled.") : "";
  if (await confirmDialog({ title: _("Delete this fact?"), text: `${fact.text}\n\n${after}`.trim() })) {
    await api.delete(urlOf(fact));
    changed();
  }
});

function Details({ fact, children }) {
  const stands = fact.status === "current" && (fact.pinned || fact.essential);
  return html`<div class="row wrap fact-details">
    <span class="badge">${ENDED[fact.status] ?? KINDS[fact.kind]}</span>
    ${fact.conversation
      ? html`<a class="badge accent" href=${chatPath(fact.conversation)}>${_("In one chat only")}</a>
          ${fact.status === "current" && html`<button class="link" onClick=${() => update(fact, { conversation: null })}>${_("Use in all chats")}</button>`}`
      : stands && html`<span class="badge memory">${_("In every reply")}</span>`}
    ${projectOf(fact) && html`<a class="badge accent" href="/p/${fact.project}"><${Icon} name="folder" />${projectOf(fact).name}</a>`}
    ${fact.everywhere && html`<span class="badge accent"><${Icon} name="globe" />${_("Everywhere")}</span>`}
    <span>${period(fact)}</span>
    ${children}
  </div>`;
}

function Restore({ fact }) {
  return html`<${IconButton} icon="undo-2" label=${_("This is still true")} onClick=${() => update(fact, { status: "current" })} />`;
}

function Version({ fact }) {
  return html`<li class=${fact.status}>
    <div class="row">
      <p class="grow fact-text">${fact.text}</p>
      ${fact.status === "superseded" && html`<${Restore} fact=${fact} />`}
    </div>
    <${Details} fact=${fact}>${fact.origin === "written" && html`<span>${_("Written by you")}</span>`}<//>
    ${fact.status === "dormant" && html`<p class="muted small">${_("It was said on a branch that you left, or in a chat whose memory is off.")}</p>`}
    ${fact.sources.map((source) => html`<a class="fact-quote" href=${chatPath(source.conversation, source.seq_id)}>
      <q>${source.quote}</q>
      <small class="truncate">${source.title || _("Untitled chat")} · ${formatDate(source.created_at)}</small>
    </a>`)}
  </li>`;
}

function History({ fact, close }) {
  const history = useLoad(() => api.all(`${urlOf(fact)}history/`), [useChanges()]);
  return html`<${Dialog} title=${_("Sources and history")} kind="side" close=${close}>
    <${Loaded} result=${history}>${(versions) =>
      html`<ol class="fact-history">${versions.map((each) => html`<${Version} key=${each.id} fact=${each} />`)}</ol>`}<//>
  <//>`;
}

const moreActions = (fact) => [
  fact.status === "current" && {
    label: fact.pinned ? _("Unpin") : _("Pin"),
    hint: !fact.pinned && _("Use it in every reply"),
    icon: fact.pinned ? "pin-off" : "pin",
    run: () => update(fact, { pinned: !fact.pinned }),
  },
  { label: _("Sources and history"), icon: "history", run: () => openDialog(History, { fact }) },
  { label: _("Delete"), icon: "trash", danger: true, run: () => remove(fact) },
];

export function Fact({ fact }) {
  const source = fact.sources.at(-1);
  const canChange = fact.status !== "corrected";
  return html`<li class="fact ${fact.status}">
    <div class="grow">
      <p class="fact-text">${fact.text}</p>
      <${Details} fact=${fact}>
        ${source
          ? html`<a class="fact-source" href=${chatPath(source.conversation, source.seq_id)} title=${source.quote}>
              <${Icon} name="message-circle" /><span class="truncate">${source.title || _("Untitled chat")}</span>
              ${fact.sources.length > 1 && `+${fact.sources.length - 1}`}
            </a>`
          : html`<span>${_("Written by you")}</span>`}
      <//>
    </div>
    <div class="fact-actions">
      ${canChange && fact.status !== "current" && html`<${Restore} fact=${fact} />`}
      ${canChange && html`<${IconButton} icon="pencil" label=${_("Edit")} onClick=${() => edit(fact)} />`}
      <${MenuButton} label=${_("More actions")} items=${() => moreActions(fact)} />
    </div>
  </li>`;
}
