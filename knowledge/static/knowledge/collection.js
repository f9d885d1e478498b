// One collection: its documents, adding more, and trying a search.
import { api } from "../js/lib/api.js";
import { Empty, ErrorNotice, Icon, IconButton, Loaded } from "../js/lib/controls.js";
import { confirmDialog, openDialog } from "../js/lib/dialog.js";
import { DropZone } from "../js/lib/files.js";
import { _ } from "../js/lib/i18n.js";
import { Audience, ShareButton } from "../js/lib/sharing.js";
import { reporting } from "../js/lib/toast.js";
import { html, useLoad, useState } from "../js/lib/view.js";
import { DocumentList, upload, useDocuments } from "./documents.js";
import { CollectionForm } from "./form.js";

export function Uploader({ url, documents, onChange }) {
  const [sending, setSending] = useState([]);
  const [errors, setErrors] = useState([]);

  async function send(file) {
    const onProgress = (progress) => setSending((all) => all.map((each) => (each.file === file ? { file, progress } : each)));
    const namesake = documents.find(({ name }) => name === file.name);
    const text = _("This collection already has a document called “%(name)s”.", { name: file.name });
    if (!namesake) await upload(url, file, { onProgress });
    else if (await confirmDialog({ title: _("Replace this document?"), text, action: _("Replace") })) {
      await upload(`${url}${namesake.id}/`, file, { onProgress, method: "PUT" });
    }
  }

  async function add(files) {
    setErrors([]);
    setSending((all) => [...all, ...files.map((file) => ({ file, progress: 0 }))]);
    for (const file of files) {
      await send(file).then(onChange, ({ message }) => {
        setErrors((all) => [...all, { message: _("%(name)s: %(reason)s", { name: file.name, reason: message }) }]);
      });
      setSending((all) => all.filter((each) => each.file !== file));
    }
  }

  return html`<${DropZone} title=${_("Drop files here, or click to choose")} onFiles=${add}
      hint=${_("Documents, spreadsheets, slides, code, e-mail, scans, a zip or a folder, up to 50 MB each")} />
    ${errors.map((error) => html`<${ErrorNotice} error=${error} />`)}
    ${sending.map(({ file, progress }) => html`<label class="field small"><span class="truncate">${file.name}</span><progress value=${progress} /></label>`)}`;
}

/** Searches again whenever a document changes, so that replaced text does not stay on show. */
function Found({ url, query, documents }) {
  const state = documents.map(({ id, status, updated_at: time }) => [id, status, time]).join();
  return html`<${Loaded} result=${useLoad(() => api.get(`${url}search/`, { q: query }), [query, state])}>${({ results }) =>
    results.length
      ? results.map(({ title, heading, location, text }) => html`<article class="card found">
          <div class="row"><strong class="grow truncate">${title}</strong>${location && html`<span class="badge accent">${location}</span>`}</div>
          ${heading && html`<p class="muted small">${heading}</p>`}
          <p class="plain-text">${text}</p>
        </article>`)
      : html`<${Empty} icon="search">${_("Nothing in this collection answers that.")}<//>`}<//>`;
}

function Contents({ url, editable }) {
  const documents = useDocuments(`${url}documents/`);
  const [query, setQuery] = useState("");
  function search(event) {
    event.preventDefault();
    setQuery(event.target.elements.q.value.trim());
  }
  const all = documents.data ?? [];
  const list = () => all.length
    ? html`<div class="card documents"><${DocumentList} url="${url}documents/" documents=${all} editable=${editable} onChange=${documents.reload} /></div>`
    : !editable && html`<${Empty} icon="file-text">${_("This collection has no documents yet.")}<//>`;
  return html`${editable && html`<${Uploader} url="${url}documents/" documents=${all} onChange=${documents.reload} />`}
    ${all.length > 0 && html`<form class="row" role="search" onSubmit=${search}>
      <input name="q" type="search" aria-label=${_("Try a question")} placeholder=${_("Try a question")} maxlength="500"
        onInput=${({ target }) => target.value || setQuery("")} />
      <button class="button"><${Icon} name="search" />${_("Search")}</button>
    </form>`}
    ${query && all.length ? html`<${Found} url=${url} query=${query} documents=${all} />` : html`<${Loaded} result=${documents}>${list}<//>`}`;
}

export function CollectionPage({ url }) {
  const result = useLoad(() => api.get(url));
  const remove = reporting(async () => {
    const text = _("All of its documents are deleted too, for everyone it is shared with.");
    if (!(await confirmDialog({ title: _("Delete this collection?"), text }))) return;
    await api.delete(url);
    location.hash = "";
  });
  return html`<a class="row back" href="#"><${Icon} name="arrow-left" />${_("All collections")}</a>
    <${Loaded} result=${result}>${(collection) => html`<div>
        <div class="row">
          <h2 class="truncate">${collection.name}</h2><${Audience} thing=${collection} /><span class="grow" />
          ${collection.can_edit && html`
            <${IconButton} icon="pencil" label=${_("Edit collection")} onClick=${() => openDialog(CollectionForm, { collection }).then(result.reload)} />`}
          ${collection.is_owner && html`<${ShareButton} thing=${collection} url=${url} onDone=${result.reload} />
            <${IconButton} icon="trash" label=${_("Delete collection")} onClick=${remove} />`}
        </div>
        <p class="muted plain-text">${collection.description}</p>
      </div>
      <${Contents} url=${url} editable=${collection.can_edit} />`}<//>`;
}
