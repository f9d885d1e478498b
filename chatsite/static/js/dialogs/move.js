// Moving one chat or many into a project, or out of one.
import { showList } from "../chat/conversations.js";
import { openLazily } from "../chat/lazy.js";
import { describeIsolation, projects, PROJECTS_URL } from "../chat/projects.js";
import { setConversation, thread } from "../chat/thread.js";
import { api } from "../lib/api.js";
import { Choice, Form, Icon } from "../lib/controls.js";
import { Dialog } from "../lib/dialog.js";
import { _, ngettext } from "../lib/i18n.js";
import { html, useState } from "../lib/view.js";

const AT_ONCE = 200;

/** Resolves to true once they have moved. `from` is the project that they are in, if that is known. */
export default function Move({ ids, from, close }) {
  const { items } = projects.use();
  const [chosen, setChosen] = useState(from);
  async function move() {
    for (let at = 0; at < ids.length; at += AT_ONCE) {
      await api.post(`${PROJECTS_URL}move/`, { conversations: ids.slice(at, at + AT_ONCE), project: chosen });
    }
    if (ids.includes(thread.state.id)) setConversation({ ...thread.state.conversation, project: chosen });
    await showList();
    close(true);
  }
  const create = () => openLazily("project", { stays: true }).then((made) => made && setChosen(made.id));
  const place = (id, label, hint) => html`<${Choice} key=${id} type="radio" name="project" required checked=${chosen === id}
    onChange=${() => setChosen(id)} label=${label} hint=${chosen === id && hint} />`;
  return html`<${Dialog} title=${ngettext("Move %(count)s chat", "Move %(count)s chats", ids.length)} close=${close}>
    <${Form} submit=${_("Move")} onSubmit=${move} onCancel=${close}>
      <p class="muted">${_("What was remembered from a chat moves with it.")}</p>
      ${place(null, _("No project"), _("Any chat outside an isolated project can recall it."))}
      ${items.map(({ id, name, isolated }) => place(id, name, describeIsolation(isolated)))}
      <div><button type="button" class="button small" onClick=${create}><${Icon} name="plus" />${_("New project")}</button></div>
    <//>
  <//>`;
}
