// The entities that facts name, drawn with their relations. Choosing one lists the facts about it.
import { api } from "../js/lib/api.js";
import { Empty, Icon, Loaded } from "../js/lib/controls.js";
import { openDialog } from "../js/lib/dialog.js";
import { _, formatDate } from "../js/lib/i18n.js";
import { html, useLayoutEffect, useLoad, useMemo, useRef, useState } from "../js/lib/view.js";
import { Merge, Split } from "./entity.js";
import { USER, layOut } from "./layout.js";
import { Facts } from "./list.js";
import { changed, useChanges, useProjectFilter } from "./store.js";

const MOST_DRAWN = 60;
const MARGIN = { x: 80, y: 44 };
const ICONS = { user: "user", person: "user", pet: "sparkles", place: "globe", organisation: "users" };

const shortened = (text) => ([...text].length > 18 ? `${[...text].slice(0, 17).join("")}…` : text);

function Link({ relations, places, chosen }) {
  const [{ subject, object }] = relations;
  const [from, to] = [places.get(subject), places.get(object)];
  const [x, y] = [from.x * 0.46 + to.x * 0.54, from.y * 0.46 + to.y * 0.54];
  const label = [...new Set(relations.map(({ relation }) => relation))].join(", ");
  const dated = relations.map(({ relation, valid_from: since }) => `${relation} · ${formatDate(since)}`).join("\n");
  const along = (share) => `${from.x + (to.x - from.x) * share},${from.y + (to.y - from.y) * share}`;
  return html`<g class="graph-link ${[subject, object].includes(chosen) ? "chosen" : ""}">
    <title>${dated}</title>
    <polyline points="${along(0)} ${along(0.3)} ${along(1)}" marker-mid="url(#arrow)" />
    <text x=${x} y=${y}>${shortened(label)}</text>
  </g>`;
}

function Drawing({ graph, chosen, choose }) {
  const frame = useRef();
  const places = useMemo(() => layOut(graph.entities.map(({ name }) => name), graph.relations, MOST_DRAWN), [graph]);
  const drawn = graph.relations.filter(({ subject, object }) => places.has(subject) && places.has(object));
  const links = Map.groupBy(drawn, ({ subject, object }) => JSON.stringify([subject, object].sort()));
  const [[left, width], [top, height]] = ["x", "y"].map((axis) => {
    const all = [...places.values()].map((place) => place[axis]);
    return [Math.min(...all) - MARGIN[axis], Math.max(...all) - Math.min(...all) + 2 * MARGIN[axis]];
  });
  useLayoutEffect(() => {
    frame.current.scrollTo(-left - frame.current.clientWidth / 2, -top - frame.current.clientHeight / 2);
  }, [width, height]);
  const node = ({ name, kind, aliases }) => html`<button key=${name} class="graph-node ${kind}" aria-pressed=${name === chosen}
    disabled=${name === USER} title=${[name, ...aliases].join(", ")} onClick=${() => choose(name === chosen ? null : name)}
    style=${{ left: `${places.get(name).x - left}px`, top: `${places.get(name).y - top}px` }}>
    <${Icon} name=${ICONS[kind] ?? "tag"} /><span class="truncate">${name || _("You")}</span>
  </button>`;
  return html`<div class="card graph" ref=${frame} role="group" aria-label=${_("Graph")}>
      <div style=${{ width: `${width}px`, height: `${height}px` }}>
        <svg viewBox="${left} ${top} ${width} ${height}" aria-hidden="true">
          <marker id="arrow" viewBox="-5 -5 10 10" markerWidth="10" markerHeight="10" markerUnits="userSpaceOnUse" orient="auto">
            <path d="M-3 -3.5L3 0L-3 3.5Z" />
          </marker>
          ${[...links].map(([key, relations]) => html`<${Link} key=${key} relations=${relations} places=${places} chosen=${chosen} />`)}
        </svg>
        ${graph.entities.filter(({ name }) => places.has(name)).map(node)}
      </div>
    </div>
    ${places.size < graph.entities.length &&
    html`<p class="muted small">${_("Only the best connected are drawn. Search the facts for the others.")}</p>`}`;
}

export function GraphView() {
  const [chosen, choose] = useState(null);
  const project = useProjectFilter();
  return html`<${Loaded} result=${useLoad(() => api.get("/api/memory/graph/", { project }), [project, useChanges()])}>${(graph) => {
    if (graph.entities.length < 2) {
      return html`<div class="card"><${Empty} icon="network">
        <p>${_("The people, places and things in your facts will appear here.")}</p>
      <//></div>`;
    }
    const entity = graph.entities.find(({ name }) => name === chosen);
    const others = graph.entities.filter(({ name }) => name !== USER && name !== chosen);
    const correct = (View) => () => openDialog(View, { entity, others }).then(changed);
    return html`<${Drawing} graph=${graph} chosen=${chosen} choose=${choose} />
      ${entity
        ? html`<div class="row">
              <h2 class="grow plain-text">${entity.name} <span class="muted small">${entity.aliases.join(", ")}</span></h2>
              ${entity.facts.length > 1 && html`<button class="button small" onClick=${correct(Split)}>${_("Split")}</button>`}
              ${others.length > 0 && html`<button class="button small" onClick=${correct(Merge)}>${_("Merge")}</button>`}
            </div>
            <${Facts} query=${{ entity: entity.name }} />`
        : html`<p class="muted small">${_("Choose a name to see the facts about it.")}</p>`}`;
  }}<//>`;
}
