// Adding a fact, or correcting one.
import { api } from "../js/lib/api.js";
import { Field, Form, isComposing } from "../js/lib/controls.js";
import { Dialog } from "../js/lib/dialog.js";
import { _ } from "../js/lib/i18n.js";
import { boot, html } from "../js/lib/view.js";
import { FACTS, urlOf } from "./store.js";

export const KINDS = {
  profile: _("Profile"),
  preference: _("Preference"),
  interest: _("Interest"),
  instruction: _("Instruction"),
  relation: _("Relation"),
  note: _("Note"),
};

function submitOnEnter(event) {
  if (event.key !== "Enter" || isComposing(event)) return;
  event.preventDefault();
  event.target.form.requestSubmit();
}

export function FactForm({ fact, project, close }) {
  async function save({ text, kind, standing, everywhere }) {
    const values = { text, everywhere: Boolean(everywhere), ...(kind && { kind }), ...(project && { project }) };
    // Only a change of mind is sent, so that the server can still judge new words for itself.
    if (Boolean(standing) !== Boolean(fact?.pinned || fact?.essential)) {
      Object.assign(values, standing ? { pinned: true } : { pinned: false, essential: false });
    }
    close(await (fact ? api.patch(urlOf(fact), values) : api.post(FACTS, values)));
  }
  const hint = fact?.sources.length > 0 && _("If you change the words, the messages that it came from are no longer recalled.");
  return html`<${Dialog} title=${fact ? _("Edit fact") : _("Add a fact")} close=${close}>
    <${Form} submit=${_("Save")} onSubmit=${save} onCancel=${close}>
      <${Field} label=${_("Fact")} name="text" as="textarea" rows="3" maxlength="1000" required autofocus hint=${hint || undefined}
        defaultValue=${fact?.text} placeholder=${_("My sister Ana is married to Tom")} onKeyDown=${submitOnEnter} />
      <${Field} label=${_("Kind")} name="kind" as="select">
        ${!fact && html`<option value="">${_("Choose for me")}</option>`}
        ${Object.entries(KINDS).map(([kind, label]) => html`<option value=${kind} defaultSelected=${kind === fact?.kind}>${label}</option>`)}
      <//>
      <label class="check">
        <input type="checkbox" name="standing" defaultChecked=${fact?.pinned || fact?.essential} />${_("Use it in every reply")}
      </label>
      ${!fact?.conversation && boot.projects.length > 0 && html`<label class="check">
        <input type="checkbox" name="everywhere" defaultChecked=${fact?.everywhere} />${_("Use everywhere, in isolated projects too")}
      </label>`}
    <//>
  <//>`;
}
