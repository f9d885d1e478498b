// A shared conversation, read-only.
import { api, chatPath } from "./lib/api.js";
import { Form } from "./lib/controls.js";
import { _ } from "./lib/i18n.js";
import { boot, html, render } from "./lib/view.js";
import { Markdown } from "./markdown/markdown.js";

const Message = ({ role, content }) => html`<article class="message ${role}">
  ${role === "user" ? html`<div class="bubble plain-text" dir="auto">${content}</div>` : html`<${Markdown} text=${content} />`}
</article>`;

function Continuation() {
  if (!boot.me) {
    return html`<div class="row end"><a class="button" href="/login/?next=${location.pathname}">${_("Sign in to continue this chat")}</a></div>`;
  }
  const copy = async () => location.assign(chatPath((await api.post(`/api/shares/${boot.token}/continue/`)).id));
  return html`<${Form} submit=${_("Continue this chat")} onSubmit=${copy}>
    <p class="notice muted">${_("You can go on in a copy of your own. Its author will not see it, and your memory learns nothing from these messages.")}</p>
  <//>`;
}

render([...boot.messages.map(Message), html`<${Continuation} />`], document.getElementById("app"));
