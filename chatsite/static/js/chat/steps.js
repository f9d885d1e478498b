// A reply's tool calls, one line each, with the charts, files and pages that came of them. It loads with the first.
import { api } from "../lib/api.js";
import { Icon, Loaded } from "../lib/controls.js";
import { _ } from "../lib/i18n.js";
import { reporting } from "../lib/toast.js";
import { html, memo, useLoad, useState } from "../lib/view.js";
import { CodeBlock } from "../markdown/embeds.js";
import { messageUrl } from "./thread.js";

const CHART_ENDING = ".vl.json";
const TOOLS = new Map(Object.entries({
  search_memory: ["brain", _("Search memory"), "query"],
  read_chat: ["message-circle", _("Read a chat")],
  remember: ["brain", _("Remember"), "text"],
  forget: ["trash", _("Find what to forget"), "query"],
  search_documents: ["search", _("Search documents"), "query"],
  read_document: ["file-text", _("Read a document"), "section"],
  run_python: ["code", _("Run Python")],
  web_search: ["globe", _("Search the web"), "query"],
  fetch_page: ["link", _("Open a page"), "url"],
}));
const STATES = { waiting: _("Needs your approval"), failed: _("Failed"), denied: _("Not allowed") };

/** What is approved must be what is seen, so characters that draw nothing, or reorder others, are spelled out. */
function visible(value) {
  const text = typeof value === "string" ? value : JSON.stringify(value, null, 2);
  return text.replace(/(?![\n\t\ufe0f])[\p{C}\p{Default_Ignorable_Code_Point}]/gu, (hidden) => `\\u{${hidden.codePointAt(0).toString(16)}}`);
}

function Arguments({ step: { tool, arguments: given } }) {
  if (tool === "run_python" && typeof given?.code === "string") return html`<div class="markdown"><${CodeBlock} code=${given.code} info="python" /></div>`;
  const entries = given && typeof given === "object" ? Object.entries(given) : [["", given]];
  return html`<dl>${entries.map(([name, value]) => html`<dt>${visible(name)}</dt><dd class="plain-text">${visible(value)}</dd>`)}</dl>`;
}

function Result({ step, url }) {
  const { data: whole } = useLoad(async () => step.has_more && api.get(url), [step.status, step.result]);
  return step.result && html`<pre class="step-result" tabindex="0" aria-label=${_("Result")}>${whole?.result ?? step.result}</pre>`;
}

function Approval({ step, url }) {
  const answer = (body) => reporting(() => api.post(url, body));
  return html`<div class="row wrap">
    <button class="button small primary" onClick=${answer({ approve: true })}>${_("Approve")}</button>
    <button class="button small" onClick=${answer({ approve: false })}>${_("Deny")}</button>
    ${!TOOLS.has(step.tool) && html`<button class="link small" onClick=${answer({ approve: true, always: true })}>${_("Always allow in this chat")}</button>`}
  </div>`;
}

function Step({ step, url }) {
  const [icon, label, subject] = TOOLS.get(step.tool) ?? ["plug", step.tool.replace("__", ": ")];
  const [open, setOpen] = useState(false);
  const { status } = step;
  const line = html`<${Icon} name=${status === "running" ? "loader-circle" : icon} class=${status === "running" ? "spin" : ""} />
    <strong class="truncate">${label}</strong>
    ${status !== "waiting" && subject && html`<span class="truncate">${String(step.arguments?.[subject] ?? "")}</span>`}
    ${STATES[status] && html`<span class="badge ${status === "waiting" ? "memory" : "danger"}">${STATES[status]}</span>`}`;
  if (status === "waiting") {
    return html`<div class="step asking" role="group" aria-label=${STATES.waiting}>
      <p class="step-line" role="status">${line}</p><${Arguments} step=${step} /><${Approval} step=${step} url=${url} />
    </div>`;
  }
  return html`<details class="step" onToggle=${(event) => setOpen(event.target.open)}>
    <summary class="step-line">${line}<${Icon} name="chevron-right" /></summary>
    ${open && html`<div class="step-body">
      ${step.withheld && html`<p class="small">${_("No model is shown this step any more.")}</p>`}
      <${Arguments} step=${step} /><${Result} step=${step} url=${url} />
    </div>`}
  </details>`;
}

function Chart({ url }) {
  return html`<${Loaded} result=${useLoad(() => api.get(url), [url])}>
    ${(spec) => html`<div class="step-chart"><div class="markdown"><${CodeBlock} code=${JSON.stringify(spec, null, 2)} info="vega-lite" /></div></div>`}
  <//>`;
}

/** With `asking`, only those that wait, which belong at the reply's end, where the reader is. */
function Steps({ message, asking = false }) {
  const steps = message.steps.filter(({ status }) => (status === "waiting") === asking);
  if (!steps.length) return null;
  const urlOf = ({ id }) => `${messageUrl(message)}steps/${id}/`;
  const made = steps.flatMap((step) => step.files.map((name) => ({ name, url: `${urlOf(step)}files/${encodeURIComponent(name)}/` })));
  const files = made.filter(({ name }) => !name.endsWith(CHART_ENDING));
  const opened = steps.filter(({ tool, status }) => tool === "fetch_page" && status === "done").map((step) => String(step.arguments?.url));
  const pages = [...new Set(opened)].filter((url) => /^https?:\/\//i.test(url));
  return html`<div class="steps">
    ${steps.map((step) => html`<${Step} key=${step.id} step=${step} url=${urlOf(step)} />`)}
    ${made.filter((file) => !files.includes(file)).map(({ url }) => html`<${Chart} key=${url} url=${url} />`)}
    ${files.length + pages.length > 0 && html`<div class="row wrap">
      ${files.map(({ name, url }) => html`<button class="file" onClick=${reporting(() => api.download(url))}>
        <${Icon} name="download" /><span class="grow truncate">${name}</span>
      </button>`)}
      ${pages.map((url) => html`<a class="badge accent" href=${url} title=${url} target="_blank" rel="noopener noreferrer">
        <${Icon} name="globe" /><span class="truncate">${url.replace(/^https?:\/\//i, "")}</span>
      </a>`)}
    </div>`}
  </div>`;
}

export default memo(Steps, ({ message }) => [message.steps, message.id]);
