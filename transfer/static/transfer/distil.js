import { api } from "../js/lib/api.js";
import { ErrorNotice, Icon, Spinner } from "../js/lib/controls.js";
import { _, formatNumber, language, ngettext } from "../js/lib/i18n.js";
import { reporting } from "../js/lib/toast.js";
import { html } from "../js/lib/view.js";
import { usePolled } from "./polling.js";

const ROUTE = "/api/memory/distil/";

function Estimate({ tokens, cost, model }) {
  const price = cost?.toLocaleString(language, { maximumSignificantDigits: 2 });
  return html`<p class="notice memory">
    <${Icon} name="sparkles" />
    <span>
      ${_("About %(tokens)s tokens on %(model)s.", { tokens: formatNumber(tokens), model })}${" "}
      ${cost ? _("That should cost about %(price)s, at the prices set for this site.", { price }) : ""}
    </span>
  </p>`;
}

/** Offers to have a model read imported or skipped messages, which nothing does unasked. `after` changes when an import ends. */
export function Distil({ after }) {
  const { data: backlog, reload } = usePolled(() => api.get(ROUTE), (state) => state.running, [after]);
  if (!backlog?.messages) return null;
  const start = reporting(() => api.post(ROUTE).then(reload));
  const stop = reporting(() => api.delete(ROUTE).then(reload));
  const waiting = ngettext("%(count)s message has not been read.", "%(count)s messages have not been read.", backlog.messages);
  return html`<section class="card stack">
    <h2>${backlog.skipped ? _("Learn from unread messages") : _("Learn from imported history")}</h2>
    <p class="muted">
      ${backlog.messages > backlog.skipped && _("Imported chats can already be searched and recalled. A model can also read them to learn facts about you, such as your preferences.")}${" "}
      ${backlog.skipped > 0 && _("The model gave no usable answer for some of your messages, so no facts were learned from them.")}${" "}
      ${waiting}
    </p>
    <${ErrorNotice} error=${backlog.error && { message: backlog.error }} />
    ${!backlog.available
      ? html`<p class="notice">${_("This needs a connected model provider.")}</p>`
      : backlog.running
        ? html`<div class="row">
            <${Spinner} /><span class="grow">${_("Reading…")}</span>
            <a href="/memory">${_("See what it has learned")}</a>
            <button class="button" onClick=${stop}>${_("Stop")}</button>
          </div>`
        : html`<${Estimate} ...${backlog} />
            <div class="row"><button class="button primary" onClick=${start}>${_("Start learning")}</button></div>`}
  </section>`;
}
