// "What the model saw": the summary, memories and window behind one reply.
import { describeCoverage, Source, useSources } from "../chat/sources.js";
import { messageUrl } from "../chat/thread.js";
import { api, chatPath } from "../lib/api.js";
import { Icon, Loaded } from "../lib/controls.js";
import { Dialog } from "../lib/dialog.js";
import { _, formatNumber } from "../lib/i18n.js";
import { html, useLoad } from "../lib/view.js";
import { STRATEGIES } from "./strategy.js";

function Section({ title, note, children }) {
  return html`<section class="prompt-section">
    <div class="row"><h3 class="grow">${title}</h3><span class="muted small">${note}</span></div>
    ${children}
  </section>`;
}

function Messages({ title, messages, conversation }) {
  if (!messages.length) return null;
  return html`<${Section} title=${title} note=${_("Importance")}>
    ${messages.map(({ seq_id: seq, role, content, importance_score: score, digested }) => html`
      <a key=${seq} class="prompt-message" href=${chatPath(conversation, seq)}>
        <span class="row small muted">
          <strong>${role === "user" ? _("You") : _("Assistant")}</strong>#${seq}
          ${digested && html`<span class="badge">${_("Shortened")}</span>`}
          <span class="grow" /><span class="score" style=${{ "--score": score }} />${score.toFixed(2)}
        </span>
        <span class="source-text">${content.slice(0, 600)}</span>
      </a>`)}
  <//>`;
}

const PARTS = {
  instructions: _("Instructions"),
  facts: _("Facts"),
  summary: _("Summary"),
  notes: _("Pins and key messages"),
  material: _("Files and long texts"),
  history: _("History"),
  steps: _("Tools"),
  passages: _("Passages"),
  recall: _("Recalled"),
  question: _("This message"),
};

function BudgetBar({ parts, tokens, budget, label }) {
  const used = Object.keys(PARTS).filter((part) => parts[part]);
  if (!used.length) return html`<progress value=${tokens} max=${budget} aria-label=${label} />`;
  return html`<div class="budget-bar" role="img" aria-label=${label}>
      ${used.map((part) => html`<i data-part=${part} style=${{ width: `${(100 * parts[part]) / budget}%` }} />`)}
    </div>
    <ul class="budget-parts small">
      ${used.map((part) => html`<li><i data-part=${part} /><span class="grow">${PARTS[part]}</span><span class="muted">${formatNumber(parts[part])}</span></li>`)}
    </ul>`;
}

function Prompt({ prompt, message, sources }) {
  const { tokens, budget, summary, summarized_until: until } = prompt;
  const usage = _("%(tokens)s of %(budget)s tokens", { tokens: formatNumber(tokens), budget: formatNumber(budget) });
  return html`<div class="prompt-usage">
      <div class="row wrap"><strong class="grow">${usage}</strong><span class="badge">${prompt.model}</span></div>
      <${BudgetBar} parts=${prompt.parts} tokens=${tokens} budget=${budget} label=${usage} />
      <p class="muted small">${STRATEGIES[prompt.strategy]}</p>
    </div>
    ${prompt.warnings.map((text) => html`<p class="notice memory"><${Icon} name="triangle-alert" />${text}</p>`)}
    ${prompt.coverage.length > 0 && html`<${Section} title=${PARTS.material}>
      ${prompt.coverage.map((each) => html`<p class="row"><${Icon} name=${each.share < 1 ? "triangle-alert" : "check"} />${describeCoverage(each)}</p>`)}
    <//>`}
    <${Section} title=${_("Summary")} note=${summary && _("Up to message #%(number)s", { number: until })}>
      <p class=${summary ? "plain-text" : "muted"}>${summary || _("No summary was used.")}</p>
    <//>
    ${sources.length > 0 && html`<${Section} title=${_("Memories and passages")}>
      <div class="source-list">${sources.map((source) => html`<${Source} source=${source} message=${message} />`)}</div>
    <//>`}
    <${Messages} title=${_("Important earlier messages")} messages=${prompt.notes} conversation=${message.conversation} />
    <${Messages} title=${_("Recent messages")} messages=${prompt.window} conversation=${message.conversation} />`;
}

export default function WhatTheModelSaw({ message, close }) {
  const prompt = useLoad(() => api.get(`${messageUrl(message)}prompt/`));
  const { data: sources = [] } = useSources(message);
  return html`<${Dialog} title=${_("What the model saw")} kind="side" close=${close}>
    <div class="stack" onClick=${(event) => event.target.closest("a") && setTimeout(close)}>
      <${Loaded} result=${prompt}>${(data) => html`<${Prompt} prompt=${data} message=${message} sources=${sources} />`}<//>
    </div>
  <//>`;
}
