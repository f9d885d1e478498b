// The Knowledge page: all collections, or the one that the address names.
import { api } from "../js/lib/api.js";
import { Empty, Icon, Loaded } from "../js/lib/controls.js";
import { openDialog } from "../js/lib/dialog.js";
import { _ } from "../js/lib/i18n.js";
import { Audience } from "../js/lib/sharing.js";
import { html, render, useLoad } from "../js/lib/view.js";
import { CollectionPage } from "./collection.js";
import { countOf } from "./documents.js";
import { CollectionForm } from "./form.js";

function Card({ collection }) {
  return html`<a class="card collection-card" href="#${collection.id}">
    <h2 class="truncate">${collection.name}</h2>
    <p class="muted grow">${collection.description}</p>
    <div class="row"><${Audience} thing=${collection} /><span class="muted small">${countOf(collection)}</span></div>
  </a>`;
}

function Collections() {
  async function create() {
    const created = await openDialog(CollectionForm);
    if (created) location.hash = created.id;
  }
  const button = html`<button class="button primary" onClick=${create}><${Icon} name="plus" />${_("New collection")}</button>`;
  return html`<${Loaded} result=${useLoad(() => api.all("/api/collections/"))}>${(collections) =>
    collections.length
      ? html`<div class="row">${button}</div>
          <div class="collection-cards">${collections.map((each) => html`<${Card} key=${each.id} collection=${each} />`)}</div>`
      : html`<div class="card"><${Empty} icon="library">
          <p>${_("Put handbooks, contracts or notes in a collection, then choose it under Knowledge in any chat.")}</p>${button}
        <//></div>`}<//>`;
}

function show() {
  const id = Number(location.hash.slice(1));
  render(id ? html`<${CollectionPage} key=${id} url="/api/collections/${id}/" />` : html`<${Collections} />`, document.getElementById("app"));
}

addEventListener("hashchange", show);
show();
