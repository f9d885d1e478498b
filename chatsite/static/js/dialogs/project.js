// Making a project, and changing one.
import { CollectionPicker } from "../../knowledge/picker.js";
import { catalog } from "../chat/models.js";
import { navigate } from "../chat/navigation.js";
import { describeIsolation, loadProjects, projectPath, PROJECTS_URL } from "../chat/projects.js";
import { api } from "../lib/api.js";
import { Choice, Field, Form } from "../lib/controls.js";
import { Dialog } from "../lib/dialog.js";
import { _ } from "../lib/i18n.js";
import { html, useState } from "../lib/view.js";

const NEW_PROJECT = { name: "", instructions: "", isolated: true, model: "", assistant: null, collections: [] };

/** Resolves to the project. A new one's page is opened, unless the caller `stays`. */
export default function ProjectForm({ project = NEW_PROJECT, stays, close }) {
  const { models, assistants } = catalog.use();
  const [collections, setCollections] = useState(project.collections);
  const [isolated, setIsolated] = useState(project.isolated);
  const defaults = [
    { label: _("Your last choice"), model: "", assistant: null },
    ...models.map(({ name, label }) => ({ label, model: name, assistant: null })),
    ...assistants.map(({ id, name }) => ({ label: name, model: "", assistant: id })),
  ];
  const isDefault = ({ model, assistant }) => (project.assistant ? assistant === project.assistant : !assistant && model === project.model);

  async function save({ name, instructions, start }) {
    const { model, assistant } = defaults[start];
    const values = { name, instructions, isolated, model, assistant, collections };
    const saved = await (project.id ? api.patch(`${PROJECTS_URL}${project.id}/`, values) : api.post(PROJECTS_URL, values));
    await loadProjects();
    close(saved);
    if (!stays) navigate(projectPath(saved.id));
  }

  const isolation = (value, label) => html`<${Choice} type="radio" name="isolation" checked=${isolated === value}
    onChange=${() => setIsolated(value)} label=${label} hint=${describeIsolation(value)} />`;
  return html`<${Dialog} title=${project.id ? _("Project settings") : _("New project")} kind="wide" close=${close}>
    <${Form} submit=${project.id ? _("Save") : _("Create")} onSubmit=${save} onCancel=${close}>
      <div class="columns">
        <${Field} label=${_("Name")} name="name" defaultValue=${project.name} required maxlength="100" autocomplete="off" autofocus />
        <${Field} label=${_("New chats start with")} name="start" as="select">
          ${defaults.map((each, at) => html`<option value=${at} defaultSelected=${isDefault(each)}>${each.label}</option>`)}
        <//>
      </div>
      <div class="stack" role="radiogroup" aria-label=${_("Memory")}>${isolation(true, _("Isolated"))}${isolation(false, _("Not isolated"))}</div>
      ${project.id && project.isolated && !isolated && html`<p class="notice memory">${_("All that was said in this project will join your general memory.")}</p>`}
      <${Field} label=${_("Instructions")} name="instructions" as="textarea" rows="4" defaultValue=${project.instructions}
        placeholder=${_("What every chat in this project should know or do")} />
      <div class="field"><strong>${_("Knowledge")}</strong><${CollectionPicker} value=${collections} onChange=${setCollections} /></div>
    <//>
  <//>`;
}
