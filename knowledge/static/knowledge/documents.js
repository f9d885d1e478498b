// The documents of a collection or a chat, with their progress.
import { api } from "../js/lib/api.js";
import { Icon } from "../js/lib/controls.js";
import { confirmDialog, openDialog } from "../js/lib/dialog.js";
import { chooseFiles } from "../js/lib/files.js";
import { _, formatDate, language, ngettext } from "../js/lib/i18n.js";
import { MenuButton } from "../js/lib/menu.js";
import { reporting } from "../js/lib/toast.js";
import { html, useEffect, useLoad, useState } from "../js/lib/view.js";

export const POLL_MS = 800;
const MAX_MEGABYTES = 50;

export const isUnread = ({ status }) => status === "queued" || status === "reading";
const isUnderWay = (document) => isUnread(document) || document.status === "indexing";

export const countOf = ({ document_count: count }) => ngettext("%(count)s document", "%(count)s documents", count);

/** Checks the size here too: a browser reports a refusal in mid-upload as a lost connection. */
export async function upload(url, file, options) {
  if (file.size > MAX_MEGABYTES * 2 ** 20) throw new Error(_("A document can be up to %(size)s MB.", { size: MAX_MEGABYTES }));
  return api.upload(url, file, options);
}

export function useDocuments(url) {
  const result = useLoad(() => api.all(url), [url]);
  useEffect(() => {
    const interrupted = result.error && (result.error.status === 0 || result.error.status >= 500);
    if (!interrupted && !result.data?.some(isUnderWay)) return undefined;
    const timer = setTimeout(result.reload, POLL_MS * (1 + (result.data?.length ?? 300) / 100));
    return () => clearTimeout(timer);
  }, [result.data, result.error]);
  return result;
}

function formatSize(bytes) {
  const [unit, amount] = bytes < 2 ** 20 ? ["kilobyte", Math.ceil(bytes / 1024)] : ["megabyte", bytes / 2 ** 20];
  return amount.toLocaleString(language, { style: "unit", unit, maximumFractionDigits: 1 });
}

function Status({ document: { status, progress } }) {
  if (status === "ready") return html`<span class="badge accent"><${Icon} name="check" />${_("Ready")}</span>`;
  if (status === "failed") return html`<span class="badge danger"><${Icon} name="circle-alert" />${_("Failed")}</span>`;
  const share = progress.toLocaleString(language, { style: "percent" });
  const reading = progress ? _("Reading %(share)s", { share }) : _("Reading");
  const label = { queued: _("Waiting"), reading, indexing: _("Indexing %(share)s", { share }) }[status];
  return html`<span class="badge"><${Icon} name="loader-circle" class="spin" />${label}</span>`;
}

function Row({ url, document, editable, previewed, onChange }) {
  const { name, size, pages, status, error, warning, updated_at: time } = document;
  const [replacing, setReplacing] = useState(false);
  async function replace() {
    const [file] = await chooseFiles();
    setReplacing(true);
    await upload(url, file, { method: "PUT" }).then(onChange).finally(() => setReplacing(false));
  }
  async function remove() {
    const text = _("“%(name)s” will no longer be searched, and citations of it will no longer open.", { name });
    if (await confirmDialog({ title: _("Delete this document?"), text })) await api.delete(url).then(onChange);
  }
  async function preview() {
    await openDialog((await import("./preview.js")).Preview, { url, document, editable });
    onChange();
  }
  const actions = () => [
    !previewed && { label: _("Preview"), icon: "scan-eye", run: preview },
    { label: _("Download"), icon: "download", run: () => api.download(`${url}file/`) },
    editable && status === "failed" && { label: _("Try again"), icon: "refresh-cw", run: () => api.post(`${url}retry/`).then(onChange) },
    editable && { label: _("Replace…"), icon: "upload", run: replace },
    editable && { label: _("Delete"), icon: "trash", danger: true, run: remove },
  ];
  const details = [pages && ngettext("%(count)s page", "%(count)s pages", pages), formatSize(size), formatDate(time)];
  return html`<li>
    <${Icon} name="file-text" class="muted" />
    <div class="grow">
      <div class="row"><button type="button" class="grow truncate document-name" title=${name} disabled=${previewed} onClick=${reporting(preview)}>${name}</button><${Status} document=${replacing ? { ...document, status: "reading", progress: 0 } : document} /></div>
      <p class="muted small">${details.filter(Boolean).join(" · ")}${status === "indexing" && ` · ${_("Already searchable by keyword")}`}</p>
      ${(error || warning) && html`<p class="small plain-text document-note">${error || warning}</p>`}
    </div>
    <${MenuButton} label=${_("Actions for %(name)s", { name })} items=${actions} />
  </li>`;
}

export function DocumentList({ url, documents, ...rest }) {
  return html`<ul class="list" aria-label=${_("Documents")}>
    ${documents.map((document) => html`<${Row} key=${document.id} url="${url}${document.id}/" document=${document} ...${rest} />`)}
  </ul>`;
}
