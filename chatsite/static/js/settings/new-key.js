// Making an API key, and showing it that once.
import { api } from "../lib/api.js";
import { Choice, CopyButton, Field, FieldGroup, Form, Loaded } from "../lib/controls.js";
import { Dialog } from "../lib/dialog.js";
import { _, ngettext } from "../lib/i18n.js";
import { html, useLoad, useState } from "../lib/view.js";

const DAY_MS = 24 * 3600 * 1000;
const LIFETIMES_IN_DAYS = [7, 30, 90, 365];

/** Tick boxes for the assistants that a key with an end user reaches. `chosenAssistants(form)` reads them. */
export function AssistantChoices({ chosen = [] }) {
  return html`<${Loaded} result=${useLoad(() => api.all("/api/assistants/"))}>${(all) => html`
    <div class="field" role="group" aria-label=${_("Assistants")}>
      <strong>${_("Assistants")}</strong>
      <small>${all.length ? _("The key can use only these, with their instructions and documents.") : _("You have no assistants.")}</small>
      ${all.map(({ id, name }) => html`<${Choice} type="checkbox" name="assistants" value=${id} defaultChecked=${chosen.includes(id)} label=${name} />`)}
    </div>`}<//>`;
}

export const chosenAssistants = (form) => new FormData(form).getAll("assistants").map(Number);

function ProjectChoice() {
  const projects = useLoad(() => api.all("/api/projects/")).data;
  return projects?.length > 0 && html`<${Field} label=${_("Only for this project")} name="project" as="select"
    hint=${_("It then sees nothing else, which suits a coding agent.")}>
    <option value="">${_("No project")}</option>
    ${projects.map(({ id, name }) => html`<option value=${id}>${name}</option>`)}
  <//>`;
}

function KeyForm({ onMade, onCancel }) {
  // Neither kind is chosen beforehand: a personal key given to an app by accident would open every chat to it.
  const [personal, setPersonal] = useState(null);
  const [endUser, setEndUser] = useState("");
  async function create({ name, end_user = "", read_only, remember, days, daily_tokens, project }, form) {
    const limits = {
      project: Number(project) || null,
      assistants: chosenAssistants(form),
      expires_at: days ? new Date(Date.now() + days * DAY_MS).toISOString() : null,
      daily_tokens: daily_tokens ? Number(daily_tokens) : null,
    };
    onMade(await api.post("/api/keys/", { name, personal, end_user, read_only: Boolean(read_only), remember: Boolean(remember), ...limits }));
  }
  return html`<${Form} submit=${_("Create key")} onSubmit=${create} onCancel=${onCancel}>
    <${Field} label=${_("Name")} name="name" required maxlength="100" autocomplete="off" autofocus />
    <${FieldGroup}><div class="columns" role="radiogroup" aria-label=${_("Kind of key")}>
      <${Choice} type="radio" name="kind" required onChange=${() => setPersonal(true)}
        label=${_("Personal")} hint=${_("Acts as you, with your chats and your memory.")} />
      <${Choice} type="radio" name="kind" onChange=${() => setPersonal(false)}
        label=${_("Integration")} hint=${_("Serves your app’s users, each with a separate memory. Cannot see yours.")} />
    </div><//>
    ${personal && html`<${ProjectChoice} />`}
    ${personal === false && html`<${Field} label=${_("Only for this end user")} name="end_user" maxlength="128" autocomplete="off" placeholder=${_("Any")}
      value=${endUser} onInput=${({ target }) => setEndUser(target.value)} />
      ${endUser && html`<${AssistantChoices} />`}`}
    <div class="columns">
      <${Field} label=${_("Expires")} name="days" as="select">
        <option value="">${_("Never")}</option>
        ${LIFETIMES_IN_DAYS.map((days) => html`<option value=${days}>${ngettext("In %(count)s day", "In %(count)s days", days)}</option>`)}
      <//>
      <${Field} label=${_("Tokens a day")} name="daily_tokens" type="number" min="1" placeholder=${_("Your own quota")} />
    </div>
    <${Choice} type="checkbox" name="remember" label=${_("Remember chats")}
      hint=${_("Stores what an OpenAI-compatible client sends, and adds memory to it.")} />
    <${Choice} type="checkbox" name="read_only" label=${_("Read-only")} hint=${_("Cannot change anything or call a model.")} />
  <//>`;
}

function Copyable({ label, text }) {
  return html`<div class="field">
    <strong>${label}</strong>
    <div class="row secret"><code class="grow">${text}</code><${CopyButton} text=${text} label=${_("Copy %(name)s", { name: label })} /></div>
  </div>`;
}

export function NewKey({ close }) {
  const [made, setMade] = useState(null);
  return html`<${Dialog} title=${made ? _("Your new key") : _("New key")} kind="wide" close=${close}>
    ${made
      ? html`<p class="muted">${_("Copy it now. It will not be shown again.")}</p>
          <${Copyable} label=${_("API key")} text=${made.key} />
          <${Copyable} label=${_("Base URL")} text="${location.origin}/v1" />
          <${Form} submit=${_("Done")} onSubmit=${close} />`
      : html`<${KeyForm} onMade=${setMade} onCancel=${close} />`}
  <//>`;
}
