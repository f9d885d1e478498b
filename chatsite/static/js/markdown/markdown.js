// Tokens become elements directly. No model's text is ever parsed as HTML, so there is nothing to sanitise.
import { CopyButton, Icon } from "../lib/controls.js";
import { _ } from "../lib/i18n.js";
import { h, html, memo, useErrorBoundary, useMemo } from "../lib/view.js";
import { CodeBlock, Formula, useLibrary } from "./embeds.js";
import { createParser } from "./parse.js";

const WEB_ADDRESS = /^(https?:\/\/|mailto:)/i;
const EMBEDDED_IMAGE = /^data:image\/(png|jpeg|gif|webp);base64,/;
const ENDLESS_WORD = /(?<![!-~])[!-~]{1000}/;
const CITATION = /([[【]\d{1,6}(?:[,，、] ?\d{1,6})*[\]】])/;

const decoder = document.createElement("textarea");
const decodeEntities = (text) => text.replace(/&#?\w+;/g, (entity) => Object.assign(decoder, { innerHTML: entity }).value);

function withCitations(text, citations) {
  if (!citations) return text;
  return text.split(CITATION).map((part, index) => {
    const numbers = index % 2 ? part.match(/\d+/g).map(Number) : [];
    if (!numbers.length || !numbers.every((number) => citations.numbers.includes(number))) return part;
    return numbers.map(
      (number) => html`<button class="citation" aria-label=${_("Source %(number)s", { number })}
        onClick=${() => citations.open(number)}>${number}</button>`,
    );
  });
}

const ALERTS = {
  note: { icon: "info", label: _("Note") },
  tip: { icon: "lightbulb", label: _("Tip") },
  important: { icon: "circle-alert", label: _("Important") },
  warning: { icon: "triangle-alert", label: _("Warning") },
  caution: { icon: "triangle-alert", label: _("Caution") },
};

function link({ href, title, raw }, content) {
  if (href.startsWith("#")) return html`<span title=${[href, title].join(" ").trim()}>${content}</span>`;
  // It leads nowhere from here, and may not be a link at all, as in handlers[name](event).
  if (!WEB_ADDRESS.test(href)) return raw;
  const address = decodeEntities(href);
  return html`<a href=${address} title=${title ?? address} target="_blank" rel="noopener noreferrer">${content}</a>`;
}

// A long table is one block, so while it streams its rows are compared one by one.
const Row = memo(
  ({ tag, cells, inside }) => h("tr", null, cells.map((cell) => h(tag, { style: { textAlign: cell.align } }, inside(cell)))),
  ({ cells, citations, streaming }) => [cells.map(({ align, text }) => align + text).join("|"), citations, streaming],
);

const CopyTable = memo(() => {
  const library = useLibrary("spreadsheet", () => import("./spreadsheet.js"));
  return library && html`<${CopyButton} label=${_("Copy table")} forms=${(button) => library.forSpreadsheet(button.parentElement.querySelector("table"))} />`;
});

function table({ header, rows }, inside, options) {
  const row = (tag) => (cells) => h(Row, { ...options, tag, cells, inside });
  return html`<div class="table-block">
    <div class="table-scroll" tabindex="0"><table>
      <thead>${row("th")(header)}</thead>
      <tbody>${rows.map(row("td"))}</tbody>
    </table></div>
    <${CopyTable} />
  </div>`;
}

/** Items keep the numbers that they were given, unless all have the same one. */
function list({ ordered, start, items }, inside, options) {
  const numberOf = (item) => parseInt(item.raw, 10);
  const isNumbered = ordered && items.some((item) => numberOf(item) !== start);
  const numbered = isNumbered ? items.map((item) => ({ ...item, value: numberOf(item) })) : items;
  return h(ordered ? "ol" : "ul", { start: ordered ? start : undefined }, blocks(numbered, options));
}

function showFootnote({ currentTarget }, label) {
  const note = currentTarget.closest(".markdown").querySelector(`[data-note="${CSS.escape(label)}"]`);
  note?.scrollIntoView({ block: "nearest" });
  note?.focus();
}

const wrapIn = (tag) => (token, inside) => h(tag, null, inside(token));

const VIEWS = {
  paragraph: wrapIn("p"),
  blockquote: wrapIn("blockquote"),
  list_item: (token, inside) => h("li", { value: token.value }, inside(token)),
  strong: wrapIn("strong"),
  em: wrapIn("em"),
  del: wrapIn("del"),
  table,
  list,
  // The page's own title is the only h1.
  heading: (token, inside) => h(`h${Math.min(token.depth + 1, 6)}`, null, inside(token)),
  alert: ({ kind }) => html`<strong class="alert ${kind}"><${Icon} name=${ALERTS[kind].icon} />${ALERTS[kind].label}</strong>`,
  footnote: (token, inside) => html`<p class="note" data-note=${token.label} tabindex="-1"><sup>${token.label}</sup> ${inside(token)}</p>`,
  footnoteMark: ({ label }) => html`<sup><button class="note-mark" aria-label=${_("Footnote %(label)s", { label })}
    onClick=${(event) => showFootnote(event, label)}>${label}</button></sup>`,
  // Nothing need refer to a link's definition, and "[注]: 文字" has the same form.
  def: (token) => html`<p class="note">${link({ ...token, title: undefined }, token.raw)}</p>`,
  checkbox: ({ checked }) => html`<input type="checkbox" disabled checked=${checked} aria-label=${_("Done")} />`,
  code: (token, inside, { growing }) => html`<${CodeBlock} code=${token.text} info=${token.lang} growing=${growing} />`,
  codespan: (token) => html`<code>${token.text}</code>`,
  math: (token) => html`<${Formula} tex=${token.text} display=${token.display} />`,
  link: (token, inside) => link(token, inside(token)),
  // Fetching a remote image would tell its host, in the address, whatever a prompt injection chose to put there.
  image: (token) =>
    EMBEDDED_IMAGE.test(token.href)
      ? html`<img src=${token.href} alt=${token.text} title=${token.title} />`
      : link(token, html`<${Icon} name="image" />${token.text || _("Image")}`),
  html: ({ raw, block }) => (/^<br ?\/?>\s*$/i.test(raw) ? h("br") : block ? html`<p class="plain-text">${raw.trim()}</p>` : raw),
  text: (token, inside, { citations }) => (token.tokens ? inside(token) : withCitations(decodeEntities(token.text), citations)),
  verbatim: ({ raw }) => html`<span class="plain-text">${raw}</span>`,
  escape: (token) => token.text,
  br: () => h("br"),
  hr: () => h("hr"),
};

function view(token, options) {
  const inside = (parent) => parent.tokens.map((child) => view(child, options));
  return VIEWS[token.type]?.(token, inside, options);
}

// Each parse makes new token objects, so blocks are compared by their source. Finished text is drawn once more in
// full, because a link's definition may have come after its use.
const Block = memo(
  ({ token, ...options }) => view(token, options),
  ({ token, citations, streaming, growing }) => [token.raw, token.loose, token.value, citations, streaming, growing],
);

function blocks(tokens, options) {
  const last = tokens.length - 1;
  return tokens.map((token, index) => h(Block, { ...options, token, growing: options.growing && index === last }));
}

function Blocks({ text, streaming, citations }) {
  const parse = useMemo(createParser, []);
  return blocks(parse(text, streaming), { citations, streaming, growing: streaming });
}

/** `citations`, if given, is `{numbers, open(number)}`. */
export const Markdown = memo((props) => {
  // When the parser gives up, the words are still worth showing.
  const [failure] = useErrorBoundary();
  return html`<div class="markdown ${ENDLESS_WORD.test(props.text) ? "unkerned" : ""}">
    ${failure ? html`<p class="plain-text">${props.text}</p>` : h(Blocks, props)}
  </div>`;
});
