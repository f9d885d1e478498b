// Forgetting a topic from the Memory page.
import { api } from "../js/lib/api.js";
import { Field, Form } from "../js/lib/controls.js";
import { Dialog } from "../js/lib/dialog.js";
import { ForgetList } from "../js/lib/forgetting.js";
import { _ } from "../js/lib/i18n.js";
import { html, useState } from "../js/lib/view.js";
import { changed } from "./store.js";

export function ForgetTopic({ close }) {
  const [found, setFound] = useState(null);
  const search = async ({ q }) => setFound({ q, ...(await api.post("/api/memory/forget/preview/", { q })) });
  return html`<${Dialog} title=${_("Forget a topic")} close=${close}>
    ${found?.items.length
      ? html`<${ForgetList} ...${found} onCancel=${() => setFound(null)} onForgotten=${changed} />`
      : html`<${Form} submit=${_("Find matches")} onSubmit=${search} onCancel=${close}>
          <${Field} name="q" label=${_("What should be forgotten?")} placeholder=${_("For example: my salary")} required autofocus
            autocomplete="off" maxlength="1000" hint=${found ? _("Nothing matches “%(q)s”. Try other words.", found) : _("You choose among the matches before anything changes.")} />
        <//>`}
  <//>`;
}
