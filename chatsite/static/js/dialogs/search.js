// Search over every message, from the keyboard.
import { chats, titleOf } from "../chat/conversations.js";
import { markWords } from "../chat/found-words.js";
import { navigate } from "../chat/navigation.js";
import { projects } from "../chat/projects.js";
import { thread } from "../chat/thread.js";
import { api, chatPath } from "../lib/api.js";
import { Empty, ErrorNotice, Icon, isComposing } from "../lib/controls.js";
import { Dialog } from "../lib/dialog.js";
import { _, formatDate } from "../lib/i18n.js";
import { ProjectFilter } from "../lib/project-filter.js";
import { reporting } from "../lib/toast.js";
import { useQuery } from "../lib/typing.js";
import { html, useEffect, useLoad, useRef, useState } from "../lib/view.js";

function Snippet({ snippet, highlights }) {
  const characters = [...snippet];
  const edges = [0, ...highlights.flat(), characters.length];
  return edges.slice(1).map((end, index) => {
    const text = characters.slice(edges[index], end).join("");
    return index % 2 ? html`<mark>${text}</mark>` : text;
  });
}

const RECENT_CHATS = 8;
const FIRST_TITLES = 4;
const LOAD_WITHIN_PX = 300;
const CHATS_URL = "/api/conversations/";

const asHit = ({ id, title, updated_at }) => ({ conversation: id, title, created_at: updated_at });

/** Archived chats too. With `all`, not only the first few. */
async function findTitles(query, project, all) {
  const read = async (filter) => (all ? api.all(CHATS_URL, filter) : (await api.get(CHATS_URL, { ...filter, limit: FIRST_TITLES + 1 })).results);
  const found = (await Promise.all([false, true].map((archived) => read({ q: query.slice(0, 200), project, archived })))).flat().map(asHit);
  return all || found.length <= FIRST_TITLES ? found : [...found.slice(0, FIRST_TITLES), { isMore: true, title: _("More chats with this in their title…") }];
}

/** Chats whose title matches (the latest ones, with no query), then messages. */
async function find(query, project) {
  if (!query && !project) return { query, titled: chats.state.items.slice(0, RECENT_CHATS).map(asHit), results: [] };
  const [titled, page] = await Promise.all([findTitles(query, project), query ? api.get("/api/search/", { q: query, project, limit: 30 }) : { results: [] }]);
  return { query, titled, ...page };
}

function goTo({ conversation, seq_id: seq, snippet, highlights = [] }) {
  navigate(chatPath(conversation, seq));
  const characters = [...(snippet ?? "")];
  const words = [...new Set(highlights.map((edges) => characters.slice(...edges).join("")))];
  thread.set({ findWords: (element) => (words.length && element.dataset.seq === String(seq) ? markWords(element, words) : null) });
}

export default function Search({ close }) {
  const [query, typing] = useQuery();
  const [project, setProject] = useState("");
  const [active, setActive] = useState(0);
  const { data: first, error } = useLoad(() => find(query, project), [query, project]);
  const [added, setAdded] = useState({});
  const data = first && { ...first, ...(added.first === first && added) };
  const add = (changes) => setAdded((before) => ({ ...(before.first === first && before), first, ...changes }));
  const hits = data ? [...data.titled, ...data.results] : [];
  useEffect(() => setActive(0), [first]);
  useEffect(() => void document.getElementById(`hit-${active}`)?.scrollIntoView({ block: "nearest" }), [active, first]);

  const asked = useRef();
  const loadMore = reporting(async ({ target }) => {
    if (!data.next || asked.current === data.results || target.scrollHeight - target.scrollTop - target.clientHeight > LOAD_WITHIN_PX) return;
    asked.current = data.results;
    const page = await api.get(data.next).catch((failure) => ((asked.current = null), Promise.reject(failure)));
    add({ results: [...data.results, ...page.results], next: page.next });
  });

  const open = reporting(async (hit) => {
    if (hit.isMore) return add({ titled: await findTitles(data.query, project, true) });
    close();
    goTo(hit);
  });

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
      <${ProjectFilter} projects=${projects.state.items} value=${project} onChange=${setProject} />
    </div>
    <${ErrorNotice} error=${error} />
    <div id="hits" class="hits" role="listbox" aria-label=${_("Results")} hidden=${!hits.length} onScroll=${loadMore}>
      ${hits.map((hit, index) => html`<div id="hit-${index}" class="hit" role="option" aria-selected=${index === active}
        onClick=${() => open(hit)} onPointerMove=${() => setActive(index)}>
        ${hit.isMore
          ? html`<span class="link">${hit.title}</span>`
          : html`<div class="row"><strong class="grow truncate">${titleOf(hit)}</strong><small class="muted">${formatDate(hit.created_at)}</small></div>`}
        ${hit.snippet && html`<p class="source-text muted"><${Snippet} ...${hit} /></p>`}
      </div>`)}
    </div>
    ${data && !hits.length && html`<${Empty} icon="search">${data.query ? _("Nothing found") : _("No chats here yet")}<//>`}
  <//>`;
}
