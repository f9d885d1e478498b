// Correcting who is who: two names for one, or one name for two.
import { api } from "../js/lib/api.js";
import { Field, Form, Loaded } from "../js/lib/controls.js";
import { Dialog } from "../js/lib/dialog.js";
import { _ } from "../js/lib/i18n.js";
import { html, useLoad } from "../js/lib/view.js";
import { FACTS, place } from "./store.js";

export function Merge({ entity, others, close }) {
  const save = async ({ into }) => close(await api.post("/api/memory/graph/merge/", { entity: entity.name, into, ...place.state }));
  return html`<${Dialog} title=${_("Merge")} close=${close}>
    <${Form} submit=${_("Merge")} onSubmit=${save} onCancel=${close}>
      <${Field} label=${_("%(name)s is the same as", entity)} name="into" as="select">
        ${others.map(({ name }) => html`<option value=${name}>${name}</option>`)}
      <//>
    <//>
  <//>`;
}

export function Split({ entity, close }) {
  const about = useLoad(() => api.all(FACTS, { entity: entity.name }));
  async function save({ which, ...ticked }) {
    close(await api.post("/api/memory/graph/split/", { entity: entity.name, facts: Object.keys(ticked).map(Number), which, ...place.state }));
  }
  const choice = ({ id, text }) => html`<label key=${id} class="check"><input type="checkbox" name=${id} /><span class="fact-text">${text}</span></label>`;
  return html`<${Dialog} title=${_("Split")} close=${close}>
    <${Form} submit=${_("Split")} onSubmit=${save} onCancel=${close}>
      <p class="muted plain-text">${_("Which facts are about another %(name)s?", entity)}</p>
      <${Loaded} result=${about}>${(facts) => facts.filter(({ id }) => entity.facts.includes(id)).map(choice)}<//>
      <${Field} label=${_("Who is that one?")} name="which" maxlength="40" required autocomplete="off" placeholder=${_("from the choir")} />
    <//>
  <//>`;
}
