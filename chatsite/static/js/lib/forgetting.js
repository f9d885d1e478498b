// Choosing what to forget among the matches for a topic, and the receipt for it.
import { api, chatPath } from "./api.js";
import { Form, Icon } from "./controls.js";
import { _, ngettext } from "./i18n.js";
import { html, useState } from "./view.js";

const keyOf = ({ kind, id, suggested }) => `${kind}-${id}-${suggested}`;

function Item({ item, checked, onChange }) {
  const label = { fact: _("Fact"), document: _("File") }[item.kind] ?? (item.role === "user" ? _("Your message") : _("Reply"));
  const chat = item.title || _("New chat");
  return html`<li>
    <label class="check grow">
      <input type="checkbox" checked=${checked} onChange=${onChange} />
      <span class="grow">
        <span class="plain-text" dir="auto">${item.text}</span>
        <small class="muted">
          ${label}${item.conversation && html` · <a href="${chatPath(item.conversation)}?m=${item.seq_id}" target="_blank">${chat}</a>`}
          ${item.kind === "document" && ` · ${_("The whole file is deleted")}`}${item.withheld && ` · ${_("Withheld already")}`}
        </small>
      </span>
    </label>
  </li>`;
}

function Receipt({ deleted, withheld, erased, rebuilt, done }) {
  const lines = [
    deleted && ngettext("%(count)s fact or file was deleted.", "%(count)s facts or files were deleted.", deleted),
    erased && ngettext("Words were erased from %(count)s message.", "Words were erased from %(count)s messages.", erased),
    !erased && withheld && ngettext("Words of %(count)s message are withheld from models.", "Words of %(count)s messages are withheld from models.", withheld),
    rebuilt && ngettext("What was made from %(count)s chat is being rebuilt.", "What was made from %(count)s chats is being rebuilt.", rebuilt),
    !done && _("Some replies are withheld whole until they have been checked."),
  ];
  return html`<div class="notice memory" role="status">
    <${Icon} name="check" /><span class="grow"><strong>${_("Forgotten.")}</strong> ${lines.filter(Boolean).join(" ")}</span>
  </div>`;
}

/** Only close matches are ticked to begin with. `idle` shows in place of the list once those are forgotten. */
export function ForgetList({ items, has_more: hasMore, idle, onCancel, onForgotten }) {
  const [flipped, setFlipped] = useState({});
  const [receipt, setReceipt] = useState(null);
  if (receipt) return html`<${Receipt} ...${receipt} />`;
  if (idle && items.every(({ suggested, withheld }) => withheld || !suggested)) return idle;
  const isTicked = (item) => item.suggested !== Boolean(flipped[keyOf(item)]);
  async function forget({ erase }) {
    const chosen = items.filter(isTicked).map(({ kind, id, spans }) => ({ kind, id, spans }));
    if (!chosen.length) throw new Error(_("Tick what is to be forgotten."));
    setReceipt(await api.post("/api/memory/forget/", { items: chosen, erase: Boolean(erase) }));
    onForgotten?.();
  }
  const flip = (item) => () => setFlipped({ ...flipped, [keyOf(item)]: !flipped[keyOf(item)] });
  const row = (item) => html`<${Item} key=${keyOf(item)} item=${item} checked=${isTicked(item)} onChange=${flip(item)} />`;
  const loose = items.filter(({ suggested }) => !suggested);
  return html`<div class="forget-list stack">
    <p class="muted">${_("Nothing has changed yet. What you tick, and any reply that retells it, is never given to a model again.")}</p>
    <${Form} submit=${_("Forget")} danger onSubmit=${forget} onCancel=${onCancel}>
      <ul class="list">
        ${items.filter(({ suggested }) => suggested).map(row)}
        ${loose.length > 0 && html`<li class="muted small">${_("These may be related. Tick any that should go too.")}</li>`}
        ${loose.map(row)}
      </ul>
      ${hasMore && html`<p class="muted small">${_("There are more matches. Ask again once these are forgotten.")}</p>`}
      <label class="check"><input type="checkbox" name="erase" />${_("Also erase the words from my chats, for good")}</label>
    <//>
  </div>`;
}
