// Facts as a list, with search and filters.
import { api } from "../js/lib/api.js";
import { Empty, Loaded } from "../js/lib/controls.js";
import { _ } from "../js/lib/i18n.js";
import { useQuery } from "../js/lib/typing.js";
import { html, useLoad, useState } from "../js/lib/view.js";
import { Fact } from "./fact.js";
import { KINDS } from "./form.js";
import { FACTS, useChanges, useProjectFilter } from "./store.js";

const FILTERS = [
  [_("Current facts"), {}],
  [_("Pinned"), { pinned: true }],
  ...Object.entries(KINDS).map(([kind, label]) => [label, { kind }]),
  [_("All, with history"), { status: "all" }],
];

async function loadPages(query, count) {
  let page = await api.get(FACTS, query);
  const facts = [...page.results];
  while (--count && page.next) {
    page = await api.get(page.next);
    facts.push(...page.results);
  }
  return { facts, hasMore: Boolean(page.next) };
}

/** The facts that fit `query`; `children` are shown if there are none. */
export function Facts({ query: given, children }) {
  const query = { project: useProjectFilter(), ...given };
  const asked = JSON.stringify(query);
  const [opened, setOpened] = useState({});
  const pages = opened[asked] ?? 1;
  return html`<${Loaded} result=${useLoad(() => loadPages(query, pages), [asked, pages, useChanges()])}>${({ facts, hasMore }) =>
    facts.length
      ? html`<ul class="card list facts" aria-label=${_("Facts")}>${facts.map((fact) => html`<${Fact} key=${fact.id} fact=${fact} />`)}</ul>
          ${hasMore && html`<button class="button" onClick=${() => setOpened({ [asked]: pages + 1 })}>${_("Show more")}</button>`}`
      : html`<div class="card">${children}</div>`}<//>`;
}

export function FactList() {
  const [q, typing] = useQuery();
  const [filter, setFilter] = useState(0);
  return html`<div class="row facts-filters">
      <input class="grow" type="search" maxlength="200" aria-label=${_("Search facts")} placeholder=${_("Search facts")} ...${typing} />
      <select aria-label=${_("Show")} onChange=${(event) => setFilter(event.target.selectedIndex)}>
        ${FILTERS.map(([label]) => html`<option>${label}</option>`)}
      </select>
    </div>
    <${Facts} query=${{ q, ...FILTERS[filter][1] }}>
      ${q || filter
        ? html`<${Empty} icon="search"><p>${_("No facts match.")}</p><//>`
        : html`<${Empty} icon="brain"><p>${_("No facts yet. Your chats can still recall what you said in earlier ones.")}</p><//>`}
    <//>`;
}
