// The one dialog for sharing an assistant, a collection or a saved prompt.
import { api } from "./api.js";
import { Form, Icon, IconButton, Loaded } from "./controls.js";
import { Dialog, openDialog } from "./dialog.js";
import { _ } from "./i18n.js";
import { reporting } from "./toast.js";
import { html, useLoad, useState } from "./view.js";

const ICONS = { user: "user", group: "users", everyone: "globe" };

export const nameOf = ({ kind, name }) => (kind === "everyone" ? _("Everyone on this site") : name);

export function Audience({ thing: { is_owner: isOwn, is_private: isPrivate, owner } }) {
  if (!isOwn) return html`<span class="badge"><${Icon} name="users" />${_("Shared by %(name)s", { name: owner })}</span>`;
  return isPrivate
    ? html`<span class="badge"><${Icon} name="lock" />${_("Private")}</span>`
    : html`<span class="badge accent"><${Icon} name="users" />${_("Shared")}</span>`;
}

function Right({ canEdit, ...rest }) {
  return html`<select ...${rest}>
    <option value="" selected=${canEdit === false}>${_("Can use")}</option>
    <option value="edit" selected=${canEdit}>${_("Can edit")}</option>
  </select>`;
}

function NewGrant({ groups, people, onAdd }) {
  const audiences = [{ kind: "user" }, ...groups.map((name) => ({ kind: "group", name })), { kind: "everyone" }];
  const [chosen, setChosen] = useState(0);
  async function add({ name, right }, form) {
    await onAdd({ name, ...audiences[chosen], can_edit: Boolean(right) });
    if (name) form.elements.name.value = "";
  }
  return html`<${Form} submit=${_("Share")} onSubmit=${add}>
    <div class="row new-grant">
      <select class="grow" aria-label=${_("Share with")} onChange=${({ target }) => setChosen(target.selectedIndex)}>
        ${audiences.map((each) => html`<option>${each.kind === "user" ? _("A person") : nameOf(each)}</option>`)}
      </select>
      <${Right} name="right" aria-label=${_("What they can do")} />
    </div>
    ${chosen === 0 && html`<input name="name" aria-label=${_("Username")} placeholder=${_("Username")} list="people"
        required maxlength="150" autocomplete="off" autocapitalize="off" />
      <datalist id="people">${people.map((name) => html`<option value=${name} />`)}</datalist>`}
  <//>`;
}

function Grants({ url, loaded, Extra }) {
  const [{ grants, ...offer }, setSharing] = useState(loaded);
  const save = async (wanted) => setSharing(await api.put(`${url}grants/`, { grants: wanted }));
  const change = reporting((grant, ...instead) => save(grants.flatMap((each) => (each === grant ? instead : [each]))));
  return html`<${NewGrant} ...${offer} onAdd=${(grant) => save([...grants, grant])} />
    ${grants.length > 0 && html`<ul class="list grants" aria-label=${_("Shared with")}>
      ${grants.map((grant) => html`<li key=${grant.kind + grant.name}>
        <${Icon} name=${ICONS[grant.kind]} class="muted" /><span class="grow truncate">${nameOf(grant)}</span>
        <${Right} canEdit=${grant.can_edit} aria-label=${_("What %(name)s can do", { name: nameOf(grant) })}
          onChange=${({ target }) => change(grant, { ...grant, can_edit: Boolean(target.value) })} />
        <${IconButton} icon="x" label=${_("Remove %(name)s", { name: nameOf(grant) })} onClick=${() => change(grant)} />
      </li>`)}
    </ul>`}
    ${Extra && html`<${Extra} url=${url} grants=${grants} />`}`;
}

function Sharing({ thing, url, Extra, close }) {
  return html`<${Dialog} title=${_("Share “%(name)s”", { name: thing.name })} close=${close}>
    <p class="muted">${_("Your chats and memory are never shared. If you delete your account, this goes to someone who can edit it.")}</p>
    <${Loaded} result=${useLoad(() => api.get(`${url}grants/`))}>${(loaded) => html`<${Grants} url=${url} loaded=${loaded} Extra=${Extra} />`}<//>
  <//>`;
}

/** `url` is the thing's own. `Extra` is shown below the list, and gets that `url` and the `grants`. */
export function ShareButton({ onDone, ...props }) {
  return html`<${IconButton} icon="share" label=${_("Share “%(name)s”", { name: props.thing.name })}
    onClick=${() => openDialog(Sharing, props).then(() => onDone())} />`;
}
