// Search over every message, from the keyboard.
import { chats } from "../chat/conversations.js";
import { titleOf } from "../chat/menus.js";
import { navigate } from "../chat/navigation.js";
import { api, chatPath } from "../lib/api.js";
import { Empty, ErrorNotice, Icon, isComposing } from "../lib/controls.js";
import { Dialog } from "../lib/dialog.js";
import { _, formatDate } from "../lib/i18n.js";
import { useQuery } from "../lib/typing.js";
import { html, useEffect, useLoad, useState } from "../lib/view.js";

function Snippet({ snippet, highlights }) {
  const characters = [...snippet];
  const edges = [0, ...highlights.flat(), characters.length];
  return edges.slice(1).map((end, index) => {
    const text = characters.slice(edges[index], end).join("");
    return index % 2 ? html`<mark>${text}</mark>` : text;
  });
}

/** Chats whose title matches (the latest ones, with no query), then messages. */
async function find(query) {
  const titled = chats.state.items
    .filter(({ title }) => title.toLowerCase().includes(query.toLowerCase()))
    .slice(0, query ? 3 : 8)
    .map(({ id, title, updated_at }) => ({ conversation: id, title, created_at: updated_at }));
  const messages = query ? (await api.get("/api/search/", { q: query, limit: 30 })).results : [];
  return { query, hits: [...titled, ...messages] };
}

export default function Search({ close }) {
  const [query, typing] = useQuery();
  const [active, setActive] = useState(0);
  const { data, error } = useLoad(() => find(query), [query]);
  const hits = data?.hits ?? [];
  useEffect(() => setActive(0), [data]);
  useEffect(() => void document.getElementById(`hit-${active}`)?.scrollIntoView({ block: "nearest" }), [active, data]);

  function open(hit) {
    close();
    navigate(chatPath(hit.conversation, hit.seq_id));
  }

  function onKeyDown(event) {
    const step = { ArrowDown: 1, ArrowUp: -1, Enter: 0 }[event.key];
    if (step === undefined || isComposing(event) || !hits.length) return;
    event.preventDefault();
    if (step) setActive((active + step + hits.length) % hits.length);
    else if (data.query === event.target.value.trim()) open(hits[active]);
  }

  return html`<${Dialog} title=${_("Search")} kind="wide search" close=${close}>
    <div class="search-box">
      <${Icon} name="search" />
      <input role="combobox" aria-label=${_("Search all chats")} placeholder=${_("Search all chats")} autofocus autocomplete="off"
        maxlength="500" aria-controls="hits" aria-expanded=${hits.length > 0} aria-activedescendant=${hits.length ? `hit-${active}` : undefined}
        ...${typing} onKeyDown=${onKeyDown} />
    </div>
    <${ErrorNotice} error=${error} />
    <div id="hits" class="hits" role="listbox" aria-label=${_("Results")} hidden=${!hits.length}>
      ${hits.map((hit, index) => html`<div id="hit-${index}" class="hit" role="option" aria-selected=${index === active}
        onClick=${() => open(hit)} onPointerMove=${() => setActive(index)}>
        <div class="row"><strong class="grow truncate">${titleOf(hit)}</strong><small class="muted">${formatDate(hit.created_at)}</small></div>
        ${hit.snippet && html`<p class="source-text muted"><${Snippet} ...${hit} /></p>`}
      </div>`)}
    </div>
    ${data && !hits.length && html`<${Empty} icon="search">${data.query ? _("Nothing found") : _("No chats here yet")}<//>`}
  <//>`;
}
