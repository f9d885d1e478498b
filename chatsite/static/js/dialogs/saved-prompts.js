// Listing, writing and filling in saved prompts.
import { api } from "../lib/api.js";
import { Empty, Field, Form, Icon, IconButton, Loaded } from "../lib/controls.js";
import { confirmDialog, Dialog, openDialog } from "../lib/dialog.js";
import { _ } from "../lib/i18n.js";
import { Audience, ShareButton } from "../lib/sharing.js";
import { reporting } from "../lib/toast.js";
import { html, useLoad } from "../lib/view.js";

const URL = "/api/prompts/";
const FIELD = /\{\{([^{}\n]{1,100})\}\}/g;

function Blanks({ prompt, fields, close }) {
  const fill = (values) => close(prompt.text.replace(FIELD, (_whole, name) => values[fields.indexOf(name.trim())]));
  return html`<${Dialog} title=${prompt.name} close=${close}>
    <${Form} submit=${_("Insert")} onSubmit=${fill} onCancel=${close}>
      ${fields.map((name, index) => html`<${Field} label=${name} name=${index} as="textarea" rows="2" autofocus=${!index} />`)}
    <//>
  <//>`;
}

/** Resolves to the prompt's text with its fields filled in, or to nothing if the user cancels. */
export function filledIn(prompt) {
  const fields = [...new Set([...prompt.text.matchAll(FIELD)].map((match) => match[1].trim()))];
  return fields.length ? openDialog(Blanks, { prompt, fields }) : prompt.text;
}

function PromptForm({ prompt, close }) {
  const save = async (values) => close(await (prompt ? api.patch(`${URL}${prompt.id}/`, values) : api.post(URL, values)));
  return html`<${Dialog} title=${prompt ? _("Edit prompt") : _("New prompt")} kind="wide" close=${close}>
    <${Form} submit=${_("Save")} onSubmit=${save} onCancel=${close}>
      <${Field} label=${_("Name")} name="name" defaultValue=${prompt?.name} required maxlength="100" autocomplete="off" autofocus />
      <${Field} label=${_("Prompt")} name="text" as="textarea" rows="7" defaultValue=${prompt?.text} required
        hint=${_("Put a field to fill in between double braces: Translate into {{language}}.")} />
    <//>
  <//>`;
}

export default function SavedPrompts({ close }) {
  const prompts = useLoad(() => api.all(URL));
  const edit = (prompt) => openDialog(PromptForm, { prompt }).then(prompts.reload);
  const remove = reporting(async ({ id, name }) => {
    if (await confirmDialog({ title: _("Delete %(name)s?", { name }) })) await api.delete(`${URL}${id}/`).then(prompts.reload);
  });
  const row = (prompt) => html`<li key=${prompt.id}>
    <div class="grow">
      <p class="row"><strong class="truncate">${prompt.name}</strong>${!prompt.is_private && html`<${Audience} thing=${prompt} />`}</p>
      <p class="muted small truncate">${prompt.text}</p>
    </div>
    ${prompt.can_edit && html`<${IconButton} icon="pencil" label=${_("Edit")} onClick=${() => edit(prompt)} />`}
    ${prompt.is_owner && html`<${ShareButton} thing=${prompt} url="${URL}${prompt.id}/" onDone=${prompts.reload} />
      <${IconButton} icon="trash" label=${_("Delete")} onClick=${() => remove(prompt)} />`}
  </li>`;
  return html`<${Dialog} title=${_("Saved prompts")} kind="wide" close=${close}>
    <${Loaded} result=${prompts}>${(all) => all.length
      ? html`<ul class="list">${all.map(row)}</ul>`
      : html`<${Empty} icon="sparkles">${_("Save what you often ask, then type / in the message box to use it.")}<//>`}<//>
    <div class="row end"><button class="button primary" onClick=${() => edit()}><${Icon} name="plus" />${_("New prompt")}</button></div>
  <//>`;
}
