import { navigate } from "../chat/navigation.js";
import { loadProjects, PROJECTS_URL } from "../chat/projects.js";
import { api } from "../lib/api.js";
import { Choice, Form } from "../lib/controls.js";
import { Dialog } from "../lib/dialog.js";
import { _ } from "../lib/i18n.js";
import { html } from "../lib/view.js";

export default function DeleteProject({ project, close }) {
  async function remove({ chats }) {
    await api.delete(`${PROJECTS_URL}${project.id}/?chats=${chats}`);
    close();
    navigate("/");
    await loadProjects();
  }
  // Neither is chosen beforehand: one loses the chats, and the other lets them out.
  return html`<${Dialog} title=${_("Delete %(name)s?", project)} close=${close}>
    <${Form} submit=${_("Delete")} danger onSubmit=${remove} onCancel=${close}>
      <p class="muted">${_("Its instructions and files are deleted, and keys that are bound to it stop working.")}</p>
      <${Choice} type="radio" name="chats" value="keep" required label=${_("Keep its chats")}
        hint=${_("They and the project’s facts join your general memory, so any chat can recall them.")} />
      <${Choice} type="radio" name="chats" value="delete" label=${_("Delete its chats too")}
        hint=${_("Everything remembered from them goes too, for good.")} />
    <//>
  <//>`;
}
