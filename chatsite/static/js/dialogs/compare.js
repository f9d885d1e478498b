// Choosing the models that answer the next message side by side.
import { changeDraft, draftKey, readDraft } from "../chat/drafts.js";
import { catalog, currentChoice } from "../chat/models.js";
import { focusComposer } from "../chat/shortcuts.js";
import { thread } from "../chat/thread.js";
import { Form } from "../lib/controls.js";
import { Dialog } from "../lib/dialog.js";
import { _ } from "../lib/i18n.js";
import { html, useState } from "../lib/view.js";

const MOST_MODELS = 3;

export default function Compare({ close }) {
  const key = draftKey(thread.state);
  const { models } = catalog.state;
  const before = readDraft(key).models ?? [currentChoice().model?.name];
  const [chosen, setChosen] = useState(before.filter((name) => models.some((model) => model.name === name)));
  const toggle = (name) => setChosen(chosen.includes(name) ? chosen.filter((other) => other !== name) : [...chosen, name]);
  function save() {
    if (chosen.length < 2) throw new Error(_("Choose two or three models."));
    changeDraft(key, { models: chosen });
    close();
    focusComposer();
  }
  return html`<${Dialog} title=${_("Compare models")} close=${close}>
    <${Form} submit=${_("Compare")} onSubmit=${save} onCancel=${close}>
      <p class="muted">${_("Two or three models answer your next message side by side, and you keep one reply.")}</p>
      ${models.map(({ name, label }) => html`<label class="check">
        <input type="checkbox" checked=${chosen.includes(name)} disabled=${chosen.length >= MOST_MODELS && !chosen.includes(name)}
          onChange=${() => toggle(name)} /><span class="truncate">${label}</span>
      </label>`)}
    <//>
  <//>`;
}
