// Listing, making and changing assistants.
import { CollectionPicker } from "../../knowledge/picker.js";
import { changeSettings } from "../chat/conversations.js";
import { catalog, EFFORTS, loadCatalog } from "../chat/models.js";
import { ToolFields } from "../chat/tool-menu.js";
import { api } from "../lib/api.js";
import { Empty, ErrorNotice, Field, Form, Icon, IconButton } from "../lib/controls.js";
import { confirmDialog, Dialog } from "../lib/dialog.js";
import { _, language } from "../lib/i18n.js";
import { Audience, nameOf, ShareButton } from "../lib/sharing.js";
import { reporting } from "../lib/toast.js";
import { html, useLoad, useState } from "../lib/view.js";
import { StrategyFields } from "./strategy.js";

const URL = "/api/assistants/";
const NEW_ASSISTANT = { name: "", instructions: "", model: "", parameters: {}, strategy: "layered", collections: [] };
const PARAMETERS = [
  { name: "temperature", label: _("Temperature"), min: 0, max: 2, step: "any" },
  { name: "top_p", label: _("Top P"), min: 0, max: 1, step: "any" },
  { name: "max_tokens", label: _("Longest reply, in tokens"), min: 1 },
];

function AssistantForm({ assistant, onDone }) {
  const [draft, setDraft] = useState(assistant);
  const set = (name) => (value) => setDraft({ ...draft, [name]: value });
  const bound = (name) => ({ name, value: draft[name], onInput: (event) => set(name)(event.target.value) });
  const check = (name, label) => html`<label class="check">
    <input type="checkbox" checked=${draft[name]} onChange=${(event) => set(name)(event.target.checked)} />${label}
  </label>`;

  async function save(values) {
    // Parameters that only the API can set are kept.
    const parameters = { ...assistant.parameters };
    PARAMETERS.forEach(({ name }) => (parameters[name] = values[name] === "" ? undefined : Number(values[name])));
    const body = { ...draft, parameters, shared: undefined, window_turns: Number(values.window_turns) || null, reasoning_effort: values.reasoning_effort || null };
    const saved = await (draft.id ? api.patch(`${URL}${draft.id}/`, body) : api.post(URL, body));
    await loadCatalog();
    onDone(saved);
  }

  return html`<${Form} submit=${_("Save")} onSubmit=${save} onCancel=${onDone}>
    <div class="columns">
      <${Field} label=${_("Name")} required maxlength="100" autofocus ...${bound("name")} />
      <${Field} label=${_("Model")} as="select" ...${bound("model")}>
        <option value="">${_("Default")}</option>
        ${catalog.state.models.map(({ name, label }) => html`<option value=${name}>${label}</option>`)}
      <//>
    </div>
    <${Field} label=${_("Instructions")} as="textarea" rows="5" placeholder=${_("Who it is, and how it should answer")} ...${bound("instructions")} />
    <div class="field"><strong>${_("Knowledge")}</strong><${CollectionPicker} value=${draft.collections} onChange=${set("collections")} /></div>
    <details class="more-settings">
      <summary>${_("More settings")}</summary>
      <div class="stack">
        <div class="columns">
          ${PARAMETERS.map((field) => html`<${Field} type="number" placeholder=${_("Default")} defaultValue=${assistant.parameters[field.name]} ...${field} />`)}
        </div>
        <${Field} label=${_("Thinking")} as="select" name="reasoning_effort">
          <option value="">${_("The model's own")}</option>
          ${Object.entries(EFFORTS).map(([id, label]) => html`<option value=${id} defaultSelected=${id === assistant.reasoning_effort}>${label}</option>`)}
        <//>
        <${ToolFields} value=${draft.tools} onChange=${set("tools")} />
        <${StrategyFields} strategy=${draft.strategy} turns=${assistant.window_turns} onChange=${set("strategy")} />
        ${draft.collections.length > 0 && check("rewrite_queries", _("Let a model rewrite follow-up questions before searching (slower)"))}
      </div>
    </details>
  <//>`;
}

const remove = reporting(async (assistant) => {
  const title = _("Delete %(name)s?", { name: assistant.name });
  if (!(await confirmDialog({ title, text: _("Chats with it are kept.") }))) return;
  await api.delete(`${URL}${assistant.id}/`);
  await loadCatalog();
});

/** Who could use the assistant but not read its documents, with an offer to share those too. */
function CollectionGaps({ url, grants }) {
  const gaps = useLoad(() => api.all(`${url}collections/`), [grants]);
  const shareToo = reporting((collection) => api.post(`${url}collections/`, { collection }).then(gaps.reload));
  return html`<${ErrorNotice} error=${gaps.error} />${gaps.data?.map(({ id, name, owner, is_owner: isOwn, lacking }) => {
    const who = new Intl.ListFormat(language).format(lacking.map(nameOf));
    return html`<div key=${id} class="notice memory">
      <p class="grow">${_("The collection “%(name)s” is not shared with: %(who)s. Their replies will not draw on it.", { name, who })}
        ${!isOwn && ` ${_("Only %(owner)s can share it.", { owner })}`}</p>
      ${isOwn && html`<button class="button small" onClick=${() => shareToo(id)}>${_("Share it too")}</button>`}
    </div>`;
  })}`;
}

export default function Assistants({ close }) {
  const { assistants } = catalog.use();
  const [edited, setEdited] = useState(null);
  if (edited) {
    return html`<${Dialog} key="form" title=${edited.id ? _("Edit assistant") : _("New assistant")} kind="wide" close=${close}>
      <${AssistantForm} assistant=${edited} onDone=${() => setEdited(null)} />
    <//>`;
  }
  const use = (assistant) => changeSettings({ model: "", assistant: assistant.id }).then(close);
  return html`<${Dialog} title=${_("Assistants")} kind="wide" close=${close}>
    ${!assistants.length && html`<${Empty} icon="bot">${_("An assistant is a model with your own instructions, settings and documents.")}<//>`}
    <ul class="list">
      ${assistants.map((assistant) => html`<li key=${assistant.id}>
        <div class="grow">
          <p class="row"><strong class="truncate">${assistant.name}</strong>${!assistant.is_private && html`<${Audience} thing=${assistant} />`}</p>
          <p class="muted small truncate">${assistant.instructions}</p>
        </div>
        ${assistant.editable && html`<${IconButton} icon="pencil" label=${_("Edit")} onClick=${() => setEdited(assistant)} />`}
        ${assistant.is_owner && html`<${ShareButton} thing=${assistant} url="${URL}${assistant.id}/" Extra=${CollectionGaps} onDone=${loadCatalog} />
          <${IconButton} icon="trash" label=${_("Delete")} onClick=${() => remove(assistant)} />`}
        <button class="button small" onClick=${() => use(assistant)}>${_("Use")}</button>
      </li>`)}
    </ul>
    <div class="row end">
      <button class="button primary" onClick=${() => setEdited(NEW_ASSISTANT)}><${Icon} name="plus" />${_("New assistant")}</button>
    </div>
  <//>`;
}
