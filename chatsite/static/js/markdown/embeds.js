// Code, drawings and formulas. Their libraries are large, so each loads when it is first needed.
import { CopyButton, Icon } from "../lib/controls.js";
import { _ } from "../lib/i18n.js";
import { createStore, html, useLayoutEffect, useMemo, useRef } from "../lib/view.js";

const MAX_HIGHLIGHTED_CHARACTERS = 100_000;
// Several grammars cost the square of a line's length.
const ENDLESS_LINE = /^.{2000}/m;
const MAX_FORMULA_CHARACTERS = 5000;
const LONGEST_NARROW_FORMULA = 24;
// Some twenty fractions inside each other. Laying out a hundred crashes the tab.
const TOO_DEEP = `:scope${">*".repeat(150)}`;
const DRAWN = new Map(Object.entries({ mermaid: "mermaid", "vega-lite": "vega-lite", vegalite: "vega-lite" }));
const libraries = createStore({});
const requested = new Set();

export function useLibrary(name, load) {
  if (load && !requested.has(name)) {
    requested.add(name);
    load().then(
      (library) => libraries.set({ [name]: library }),
      () => requested.delete(name),
    );
  }
  return libraries.use((loaded) => load && loaded[name]);
}

function addToHead(tag, attribute, path, extra) {
  const address = new URL(`../../vendor/${path}`, import.meta.url);
  return new Promise((onload, onerror) => {
    document.head.append(Object.assign(document.createElement(tag), { [attribute]: address, onload, onerror }, extra));
  });
}

const loadHighlighter = async () => (await import("../../vendor/highlight/highlight.min.js")).default;

const loadChemistry = () => addToHead("script", "src", "katex/mhchem.min.js");
const loadDrawing = async () => (await import("./drawing.js")).default;

async function loadKatex() {
  await Promise.all([
    addToHead("script", "src", "katex/katex.min.js"),
    addToHead("link", "href", "katex/katex.min.css", { rel: "stylesheet" }),
  ]);
  return window.katex;
}

/** How much of growing code to colour: whole lines, in longer steps as it gets long, so that each frame stays cheap. */
function colouredLength(code) {
  const step = Math.ceil(code.length / 2000) * 100;
  return code.lastIndexOf("\n", code.length < 2000 ? code.length : code.length - (code.length % step)) + 1;
}

export function Source({ code, language, info = language, growing, children }) {
  const highlighter = useLibrary("highlighter", language && loadHighlighter);
  const canColour = language && highlighter?.getLanguage(language) && code.length <= MAX_HIGHLIGHTED_CHARACTERS && !ENDLESS_LINE.test(code);
  const head = canColour ? code.slice(0, growing ? colouredLength(code) : undefined) : "";
  // highlight.js escapes the code that it marks up.
  const markup = useMemo(() => head && highlighter.highlight(head, { language }).value, [head, language]);
  return html`<div class="code-block">
    <div class="code-bar"><span class="grow truncate">${info}</span>${children}<${CopyButton} text=${code} /></div>
    <pre tabindex="0"><code class=${growing ? "growing" : undefined}><span dangerouslySetInnerHTML=${{ __html: markup }} />${code.slice(head.length)}</code></pre>
  </div>`;
}

/** A page that can run HTML and SVG sets `open({kind, code}, button)`. */
export const previews = { open: null };

export const languageOf = (info = "") => info.split(/\s/, 1)[0].toLowerCase();

export function previewKind(language, code) {
  if (["", "xml", "svg"].includes(language) && /^\s*(<[?!][^>]*>\s*)*<svg\b/.test(code)) return "svg";
  return ["html", "svg"].includes(language) ? language : null;
}

export function CodeBlock({ code, info, growing }) {
  const language = languageOf(info);
  const drawn = DRAWN.get(language);
  const Drawing = useLibrary("drawing", drawn && loadDrawing);
  if (drawn && Drawing && !growing) return html`<${Drawing} language=${drawn} info=${info} code=${code} />`;
  const kind = !growing && previews.open && previewKind(language, code);
  return html`<${Source} code=${code} language=${language} info=${info} growing=${growing}>
    ${kind && html`<button class="preview-button" onClick=${({ target }) => previews.open({ kind, code }, target)}>
      <${Icon} name="play" />${_("Preview")}
    </button>`}
  <//>`;
}

export function Formula({ tex, display }) {
  const katex = useLibrary("katex", loadKatex);
  const isChemistry = /\\(ce|pu)\b/.test(tex);
  const chemistry = useLibrary("chemistry", katex && isChemistry && loadChemistry);
  const element = useRef();
  useLayoutEffect(() => {
    const options = { displayMode: display, throwOnError: false, errorColor: "currentColor", strict: false, maxSize: 20 };
    const canTypeset = katex && (chemistry || !isChemistry) && tex.length <= MAX_FORMULA_CHARACTERS;
    // To TeX, % starts a comment, which would hide the rest of the line.
    if (canTypeset) katex.render(tex.replace(/\\?%/g, "\\%"), element.current, options);
    if (!canTypeset || element.current.querySelector(TOO_DEEP)) element.current.textContent = tex;
  }, [katex, chemistry, tex, display]);
  const shape = display ? "display" : tex.length > LONGEST_NARROW_FORMULA ? "wide" : "";
  return html`<span ref=${element} class="formula ${shape}" data-tex=${tex} tabindex=${shape ? 0 : undefined} />`;
}
