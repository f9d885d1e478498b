// What an empty chat shows around the composer.
import { Icon } from "../lib/controls.js";
import { _ } from "../lib/i18n.js";
import { boot, html } from "../lib/view.js";
import { attachFiles } from "./composer.js";
import { changeDraft, draftKey, readDraft } from "./drafts.js";
import { useChoice } from "./models.js";
import { focusComposer } from "./shortcuts.js";
import { LOGO } from "./sidebar.js";
import { thread } from "./thread.js";

export function Greeting({ temporary }) {
  const { assistant } = useChoice();
  if (temporary) {
    return html`<div class="greeting">
      <${Icon} name="message-circle-dashed" />
      <h2>${_("Temporary chat")}</h2>
      <p class="muted">${_("It stays out of your history, is never remembered, and deletes itself.")}</p>
    </div>`;
  }
  return html`<div class="greeting">
    <img src=${LOGO} alt="" width="44" height="44" />
    <h2>${assistant?.name ?? _("What’s on your mind?")}</h2>
  </div>`;
}

function startRemembering() {
  const key = draftKey(thread.state);
  changeDraft(key, { text: _("Remember: ") + readDraft(key).text });
  focusComposer();
}

export function Suggestions() {
  return html`<div class="suggestions">
    ${boot.me.memory_enabled && html`<button class="chip" onClick=${startRemembering}><${Icon} name="brain" />${_("Tell me something to remember")}</button>`}
    <button class="chip" onClick=${attachFiles}><${Icon} name="file-text" />${_("Ask about a document")}</button>
    <a class="chip" href="/transfer"><${Icon} name="history" />${_("Import your history")}</a>
  </div>`;
}
