// Naming a collection.
import { api } from "../js/lib/api.js";
import { Field, Form } from "../js/lib/controls.js";
import { Dialog } from "../js/lib/dialog.js";
import { _ } from "../js/lib/i18n.js";
import { html } from "../js/lib/view.js";

export function CollectionForm({ collection, close }) {
  async function save(values) {
    close(await (collection ? api.patch(`/api/collections/${collection.id}/`, values) : api.post("/api/collections/", values)));
  }
  return html`<${Dialog} title=${collection ? _("Edit collection") : _("New collection")} close=${close}>
    <${Form} submit=${collection ? _("Save") : _("Create")} onSubmit=${save} onCancel=${close}>
      <${Field} label=${_("Name")} name="name" defaultValue=${collection?.name} required maxlength="100" autocomplete="off" autofocus />
      <${Field} label=${_("Description")} name="description" as="textarea" rows="2" defaultValue=${collection?.description} maxlength="500" />
    <//>
  <//>`;
}
