// The memories and document passages that a reply was given. Their text is read when asked for, so that
// whatever has been deleted since is not shown.
import { api, chatPath } from "../lib/api.js";
import { Icon, Loaded } from "../lib/controls.js";
import { _, formatDate, ngettext } from "../lib/i18n.js";
import { html, useLoad, useState } from "../lib/view.js";
import { openLazily } from "./lazy.js";
import { messageUrl, thread } from "./thread.js";

const MOST_WARNINGS = 3;
const FIRST_SOURCES = 4;

const isMemory = ({ kind }) => kind === "message" || kind === "fact";
const isPassage = ({ kind }) => kind === "document";

/** A file that was given whole is named by its first passage, which counts only if the reply cites it. */
const listed = ({ sources, content }) => sources.filter(({ count, number }) => !count || new RegExp(`[[【,，、 ]${number}[\\]】,，、]`).test(content));

export const useSources = (message) =>
  useLoad(async () => {
    const { results } = await api.get(`${messageUrl(message)}sources/`, { brief: true });
    const shown = new Set(listed(message).map(({ kind, id }) => kind + id));
    return results.filter(({ kind, id }) => shown.has(kind + id));
  }, [message.seq_id]);

export function describeCoverage({ title, share }) {
  if (share === 1) return _("Read all of %(title)s", { title });
  if (!share) return _("Did not read %(title)s", { title });
  const percent = share < 0.01 ? "<1%" : `${Math.floor(share * 100)}%`;
  return _("Read %(percent)s of %(title)s", { percent, title });
}

const describeFailure = (name) =>
  ({
    recall: _("Answered without your earlier chats"),
    facts: _("Answered without your saved facts"),
    images: _("Answered without seeing the images"),
    messages: _("Some recent messages did not fit"),
    reasoning_effort: _("Answered at another thinking level"),
  })[name] ?? _("Answered without your documents");

export function Source({ source, message }) {
  const { kind, text, title, conversation, seq_id: seq, number, created_at: time } = source;
  // A chat that has no title of its own yet is named after its first message.
  const repeatsText = !isPassage(source) && title && text.startsWith(title.replace(/…$/, ""));
  const origin = kind === "message" && title ? _("From the chat “%(title)s”", { title }) : title;
  const details = [kind === "fact" && _("Fact"), !repeatsText && origin, source.location, time && !isPassage(source) && formatDate(time)];
  const content = html`<span class="source-text">${text}</span>
    <small class="truncate">${isPassage(source) && `[${number}] `}${details.filter(Boolean).join(" · ")}</small>`;
  if (kind === "page") return html`<a class="source" href=${source.url} target="_blank" rel="noopener noreferrer">${content}</a>`;
  return isPassage(source)
    ? html`<button class="source" onClick=${() => openLazily("citation", { message, number })}>${content}</button>`
    : html`<a class="source memory" href=${conversation ? chatPath(conversation, seq) : "/memory"}>${content}</a>`;
}

function SourceList({ message, wanted }) {
  const [showsAll, setShowsAll] = useState(false);
  function showAll({ currentTarget }) {
    // Or the view would follow the list to its end.
    thread.set({ following: false, held: currentTarget.closest(".sources") });
    setShowsAll(true);
  }
  return html`<${Loaded} result=${useSources(message)}>${(all) => {
    const found = all.filter(wanted);
    if (!found.length) return html`<p class="muted small">${_("These have since been deleted or are no longer available to you.")}</p>`;
    const shown = showsAll ? found : found.slice(0, FIRST_SOURCES);
    return html`<div class="source-list">${shown.map((source) => html`<${Source} source=${source} message=${message} />`)}</div>
      ${shown.length < found.length && html`<p><button class="link small" onClick=${showAll}>${_("Show all")}</button></p>`}`;
  }}<//>`;
}

export function Sources({ message }) {
  const [{ wanted }, setOpen] = useState({});
  const memories = message.sources.filter(isMemory).length;
  const passages = listed(message).filter(isPassage).length;
  const partial = message.coverage.filter(({ share }) => share < 1);
  const failed = [...message.failed_sources, ...message.left_out];
  if (!memories && !passages && !failed.length && !partial.length) return null;
  const toggle = (test, look, icon, label) => html`<button class="badge ${look}" aria-expanded=${wanted === test}
    onClick=${() => setOpen(wanted === test ? {} : { wanted: test })}>
    <${Icon} name=${icon} />${label}<${Icon} name=${wanted === test ? "chevron-up" : "chevron-down"} />
  </button>`;
  const warning = (text) => html`<button class="badge" onClick=${() => openLazily("prompt", { message })}>
    <${Icon} name="triangle-alert" /><span class="truncate">${text}</span>
  </button>`;
  return html`<div class="sources">
    <div class="row wrap">
      ${memories > 0 && toggle(isMemory, "memory", "brain", ngettext("%(count)s memory", "%(count)s memories", memories))}
      ${passages > 0 && toggle(isPassage, "accent", "file-text", ngettext("%(count)s passage", "%(count)s passages", passages))}
      ${partial.slice(-MOST_WARNINGS).map((each) => warning(describeCoverage(each)))}
      ${partial.length > MOST_WARNINGS && warning(`+${partial.length - MOST_WARNINGS}`)}
      ${failed.map((name) => warning(describeFailure(name)))}
    </div>
    ${wanted && html`<${SourceList} message=${message} wanted=${wanted} />`}
  </div>`;
}
