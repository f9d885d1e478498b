// What forgetting adds under a message: its withheld words, and a reply's proposal of what to forget.
import { api } from "../lib/api.js";
import { Icon } from "../lib/controls.js";
import { confirmDialog } from "../lib/dialog.js";
import { ForgetList } from "../lib/forgetting.js";
import { _ } from "../lib/i18n.js";
import { reporting } from "../lib/toast.js";
import { html, useEffect, useRef, useState } from "../lib/view.js";
import { messageUrl, updateMessage } from "./thread.js";

const LETTERS = /[\p{L}\p{N}]/gu;
const marks = globalThis.Highlight && new Highlight();
if (marks) CSS.highlights.set("withheld", marks);

/** Markdown has changed all but the letters, so the passages are found by those. */
function rangesOf(root, passages) {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const places = [];
  let letters = "";
  while (walker.nextNode()) {
    for (const { 0: letter, index } of walker.currentNode.data.matchAll(LETTERS)) {
      letters += letter;
      for (let unit = 0; unit < letter.length; unit++) places.push([walker.currentNode, index + unit]);
    }
  }
  let from = 0;
  return passages.flatMap((passage) => passage.split("\n")).flatMap((line) => {
    const sought = (line.replace(/^\s*\d+[.)] /, "").match(LETTERS) ?? []).join("");
    const at = sought ? letters.indexOf(sought, from) : -1;
    if (at < 0) return [];
    from = at + sought.length;
    const [[startContainer, startOffset], [endContainer, last]] = [places[at], places[from - 1]];
    return [new StaticRange({ startContainer, startOffset, endContainer, endOffset: last + 1 })];
  });
}

function Withheld({ message }) {
  const note = useRef();
  const characters = [...message.content];
  const passages = message.withheld.map(([start, end]) => characters.slice(start, end).join("")).filter(Boolean);
  useEffect(() => {
    const text = note.current.parentElement.querySelector(":scope > .markdown, :scope > .bubble");
    const ranges = marks && text ? rangesOf(text, passages) : [];
    ranges.forEach((range) => marks.add(range));
    return () => ranges.forEach((range) => marks.delete(range));
  }, [message.content, String(message.withheld)]);
  const change = async (how) => updateMessage(await api.post(`${messageUrl(message)}${how}/`));
  const erase = reporting(async () => (await confirmDialog({ title: _("Erase these words for good?"), action: _("Erase") })) && change("erase"));
  return html`<details class="reasoning withheld" ref=${note}>
    <summary>${_("Withheld from models")}<${Icon} name="chevron-right" /></summary>
    <div class="stack">
      <p class="muted small">${_("You can still read these words. No model is given them, and share links leave them out.")}</p>
      ${passages.map((passage) => html`<blockquote class="plain-text" dir="auto">${passage}</blockquote>`)}
      <div class="row">
        <button class="button small" onClick=${reporting(() => change("release"))}>${_("Release")}</button>
        <button class="button small danger" onClick=${erase}>${_("Erase")}</button>
      </div>
    </div>
  </details>`;
}

function Proposal({ proposal, last }) {
  const [open, setOpen] = useState(last);
  const settled = html`<p class="muted small">${_("Nothing is left to forget here.")}</p>`;
  if (!open) return html`<p><button class="link small" onClick=${() => setOpen(true)}>${_("Choose what to forget")}</button></p>`;
  return html`<section class="card stack" aria-label=${_("Choose what to forget")}>
    <h3>${_("Choose what to forget")}</h3>
    <${ForgetList} ...${proposal} idle=${settled} onCancel=${() => setOpen(false)} />
  </section>`;
}

export default function Forgotten({ message, last }) {
  return html`${message.withheld.length > 0 && html`<${Withheld} message=${message} />`}
    ${message.proposal && html`<${Proposal} key="proposal" proposal=${message.proposal} last=${last} />`}`;
}
