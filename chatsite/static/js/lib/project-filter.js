import { _ } from "./i18n.js";
import { html } from "./view.js";

/** `value` is what the API takes as `project`: nothing for everything, "none" or an id. */
export function ProjectFilter({ projects, value, onChange }) {
  if (!projects?.length) return null;
  return html`<select class="project-filter" aria-label=${_("Project")} value=${value} onChange=${({ target }) => onChange(target.value)}>
    <option value="">${_("Everywhere")}</option>
    <option value="none">${_("General memory")}</option>
    ${projects.map(({ id, name }) => html`<option value=${id}>${name}</option>`)}
  </select>`;
}
