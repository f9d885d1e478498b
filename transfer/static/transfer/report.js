import { api, chatPath } from "../js/lib/api.js";
import { ErrorNotice, IconButton } from "../js/lib/controls.js";
import { confirmDialog } from "../js/lib/dialog.js";
import { _, formatDateTime, formatNumber, ngettext } from "../js/lib/i18n.js";
import { reporting } from "../js/lib/toast.js";
import { html, useState } from "../js/lib/view.js";
import { Uploader } from "./uploader.js";

export const isActive = (report) => report.status === "queued" || report.status === "running";

function Status({ status }) {
  const [label, tone] = {
    queued: [_("Waiting"), ""],
    running: [_("Importing"), ""],
    done: [_("Imported"), "accent"],
    failed: [_("Failed"), "danger"],
  }[status];
  return html`<span class="badge ${tone}">${label}</span>`;
}

function summary({ imported, messages, unchanged, restored, missing_files: missing, status }) {
  const parts = [
    [imported || (status === "done" && !unchanged), ngettext("%(count)s chat imported", "%(count)s chats imported", imported)],
    [messages, ngettext("%(count)s message", "%(count)s messages", messages)],
    [restored.facts, ngettext("%(count)s memory", "%(count)s memories", restored.facts ?? 0)],
    [restored.documents, ngettext("%(count)s document", "%(count)s documents", restored.documents ?? 0)],
    [restored.assistants, ngettext("%(count)s assistant", "%(count)s assistants", restored.assistants ?? 0)],
    [restored.projects, ngettext("%(count)s project", "%(count)s projects", restored.projects ?? 0)],
    [restored.prompts, ngettext("%(count)s saved prompt", "%(count)s saved prompts", restored.prompts ?? 0)],
    [unchanged, ngettext("%(count)s chat was already here", "%(count)s chats were already here", unchanged)],
    [missing, ngettext("%(count)s image or file is not in the export", "%(count)s images or files are not in the export", missing)],
  ];
  return parts.flatMap(([shown, words]) => (shown ? [words] : [])).join(" · ");
}

/** One fold per reason, naming the conversations that it applies to. */
function Reasons({ entries, heading, show }) {
  const reasons = [...new Set(entries.map((entry) => entry.reason))];
  return reasons.map((reason) => {
    const named = entries.filter((entry) => entry.reason === reason);
    return html`<details class="small" key=${reason}>
      <summary class="muted">${heading({ count: formatNumber(named.length), reason })}</summary>
      <ul tabindex="0">${named.map((entry) => html`<li>${show(entry)}</li>`)}</ul>
    </details>`;
  });
}

/** The file is not kept after its import, since it holds what was deleted. */
function BringBack({ count, onUploaded }) {
  const [wanted, setWanted] = useState(false);
  if (wanted) return html`<p class="muted">${_("Choose the same file again.")}</p><${Uploader} bringBack onUploaded=${() => (setWanted(false), onUploaded())} />`;
  const label = ngettext("Bring back %(count)s deleted chat or file", "Bring back %(count)s deleted chats or files", count);
  return html`<p><button class="button small" onClick=${() => setWanted(true)}>${label}</button></p>`;
}

export function Report({ report, onRemoved }) {
  const active = isActive(report);
  const unnamed = report.skipped_count - report.skipped.length;
  const remove = reporting(async () => {
    if (active && !(await confirmDialog({ title: _("Stop importing? What has arrived so far stays."), action: _("Stop") }))) return;
    await api.delete(`/api/imports/${report.id}/`);
    onRemoved();
  });
  return html`<li class="report">
    <div class="row">
      <div class="grow">
        <div class="truncate"><strong>${report.name}</strong></div>
        <div class="small muted">${formatDateTime(report.created_at)}</div>
      </div>
      <${Status} status=${report.status} />
      <${IconButton} icon="x" label=${active ? _("Stop importing") : _("Dismiss this report")} onClick=${remove} />
    </div>
    ${active && html`<progress value=${report.progress} aria-label=${_("Importing")} />`}
    ${summary(report) && html`<p role="status">${summary(report)}</p>`}
    <${ErrorNotice} error=${report.error} />
    ${(report.error?.code !== report.skipped[0]?.code || report.skipped_count > 1) &&
    html`<${Reasons}
      entries=${report.skipped}
      heading=${(values) => _("%(count)s skipped: %(reason)s", values)}
      show=${({ title, place }) => html`${title} <span class="muted">${place}</span>`}
    />`}
    ${report.deleted > 0 && !active && html`<${BringBack} count=${report.deleted} onUploaded=${onRemoved} />`}
    ${unnamed > 0 && html`<p class="small muted">${_("%(count)s more were skipped.", { count: formatNumber(unnamed) })}</p>`}
    <${Reasons}
      entries=${report.warnings}
      heading=${(values) => _("%(count)s to check: %(reason)s", values)}
      show=${({ conversation, title }) => html`<a href=${chatPath(conversation)}>${title || conversation}</a>`}
    />
  </li>`;
}
