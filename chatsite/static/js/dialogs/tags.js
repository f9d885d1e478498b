import { changeChat } from "../chat/conversations.js";
import { api } from "../lib/api.js";
import { Field, Form, Icon } from "../lib/controls.js";
import { Dialog } from "../lib/dialog.js";
import { _ } from "../lib/i18n.js";
import { html, useLoad, useState } from "../lib/view.js";

export default function Tags({ chat, close }) {
  const [chosen, setChosen] = useState(chat.tags);
  const { data } = useLoad(() => api.get("/api/tags/"));
  const offered = [...new Set([...chat.tags, ...(data?.results ?? []).map(({ name }) => name)])];
  const toggle = (tag) => setChosen(chosen.includes(tag) ? chosen.filter((other) => other !== tag) : [...chosen, tag]);

  async function save({ tags: typed }) {
    const added = typed.split(/[,，、]/).map((tag) => tag.trim()).filter(Boolean);
    await changeChat(chat.id, { tags: [...new Set([...chosen, ...added])] });
    close();
  }

  return html`<${Dialog} title=${_("Tags")} close=${close}>
    <${Form} submit=${_("Save")} onSubmit=${save} onCancel=${close}>
      ${offered.length > 0 && html`<div class="row wrap">
        ${offered.map((tag) => html`<button type="button" class="chip outlined" aria-pressed=${chosen.includes(tag)} onClick=${() => toggle(tag)}>
          <${Icon} name=${chosen.includes(tag) ? "check" : "tag"} />${tag}
        </button>`)}
      </div>`}
      <${Field} label=${_("New tags")} hint=${_("Separate them with commas.")} name="tags" autocomplete="off" autofocus />
    <//>
  <//>`;
}
