// A reply's HTML or SVG, running in a panel beside the chat. preview.html is the sandbox.
import { api, conversationUrl } from "../lib/api.js";
import { IconButton } from "../lib/controls.js";
import { _ } from "../lib/i18n.js";
import { saveFile } from "../lib/saving.js";
import { toastError } from "../lib/toast.js";
import { html, useEffect, useLayoutEffect, useRef, useState } from "../lib/view.js";
import { languageOf, previewKind, Source } from "../markdown/embeds.js";
import { lex } from "../markdown/parse.js";
import { Versions } from "./message-actions.js";
import { layout } from "./navigation.js";
import { isRunning, thread } from "./thread.js";

const SANDBOX = new URL("../../preview.html", import.meta.url).pathname;
const SVG_STYLE = "<style>body { display: grid; place-items: center; height: 100vh; margin: 0 } body > svg { max-width: 100vw; max-height: 100vh }</style>";
const LIMITS = window.trustedTypes
  ? _("It runs with no network, so anything that it would load is missing.")
  : _("Its scripts do not run, because this browser is too old to keep them off the network.");
// Models often give a page as three blocks, of which the first names the others as files.
const COMPANIONS = [
  { languages: ["css"], named: /<link\b[^<>]{0,200}href=["'](?!\w+:|\/\/)[^"'<>]{1,200}\.css["'][^<>]{0,200}>/gi, tag: "style" },
  { languages: ["js", "javascript"], named: /<script\b[^<>]{0,200}src=["'](?!\w+:|\/\/)[^<>]{1,200}><\/script>/gi, tag: "script" },
];

const codeIn = (tokens) => tokens.flatMap((token) => (token.type === "code" ? [token] : codeIn(token.items ?? token.tokens ?? [])));

function withCompanions(code, blocks) {
  return COMPANIONS.reduce((page, { languages, named, tag }) => {
    const texts = blocks.filter(({ lang }) => languages.includes(languageOf(lang))).map(({ text }) => text);
    const bare = page.replace(named, "");
    return texts.length && bare !== page ? `${bare}\n<${tag}>\n${texts.join("\n")}</${tag}>\n` : page;
  }, code);
}

/** A picture needs a view box to be scaled, and a namespace to open as a file. */
function completed(svg) {
  return svg.replace(/<svg\b([^<>]*)>/, (tag, given) => {
    const [width, height] = ["width", "height"].map((name) => given.match(`\\s${name}=["']([\\d.]+)(?:px)?["']`)?.[1]);
    const box = width && height && !/\sviewBox=/i.test(given) ? ` viewBox="0 0 ${width} ${height}"` : "";
    return `<svg${/\sxmlns=/.test(given) ? "" : ' xmlns="http://www.w3.org/2000/svg"'}${box}${given}>`;
  });
}

const found = new WeakMap();

/** The pages and pictures in a message, each `{seq, kind, code, page}`. */
function versionsIn(message) {
  if (message.role !== "assistant" || isRunning(message) || !/html|svg/i.test(message.content)) return [];
  if (!found.has(message)) {
    let blocks = [];
    try {
      blocks = codeIn(lex(message.content));
    } catch {
      // The chat shows such a message as plain text, with nothing to preview.
    }
    const all = blocks.map(({ lang, text }) => ({ seq: message.seq_id, kind: previewKind(languageOf(lang), text), code: text }));
    const runnable = all.filter(({ kind }) => kind).map((each) => ({ ...each, page: () => (each.kind === "svg" ? completed(each.code) : withCompanions(each.code, blocks)) }));
    found.set(message, runnable);
  }
  return found.get(message);
}

/** All in the chat. Those before the messages that are shown are read a page at a time. */
function useVersions(kind) {
  const messages = thread.use((state) => state.messages);
  const [earlier, setEarlier] = useState([]);
  useEffect(() => {
    let next = thread.state.hasOlder && `${conversationUrl(thread.state.id)}messages/?limit=100&before=${messages.at(-1).seq_id}`;
    let wanted = true;
    async function read() {
      while (next && wanted) {
        const page = await api.get(next);
        setEarlier((later) => [...page.results.flatMap(versionsIn), ...later]);
        ({ next } = page);
      }
    }
    read().catch(toastError);
    return () => (wanted = false);
  }, []);
  return [...earlier.filter(({ seq }) => seq < messages[0]?.seq_id), ...messages.flatMap(versionsIn)].filter((each) => each.kind === kind);
}

function Running({ kind, page }) {
  const title = _("Preview");
  const start = ({ target }) => target.contentWindow.postMessage({ title, page: kind === "svg" ? SVG_STYLE + page : page }, "*");
  return html`<iframe src=${SANDBOX} title=${title} sandbox="allow-scripts allow-forms allow-modals" onLoad=${start} />`;
}

function Preview({ clicked, opener }) {
  const { kind } = clicked;
  const known = useVersions(kind);
  const [chosen, setChosen] = useState(clicked);
  const [showsCode, setShowsCode] = useState(false);
  const panel = useRef();
  useLayoutEffect(() => panel.current.focus(), []);
  const index = known.findIndex(({ seq, code }) => seq === chosen.seq && code === chosen.code);
  const [versions, at] = index < 0 ? [[...known, chosen], known.length] : [known, index];
  const page = versions[at].page?.() ?? chosen.code;

  function close(event) {
    event.preventDefault();
    layout.set({ panel: null });
    setTimeout(() => opener.focus({ preventScroll: true }));
  }
  const tab = (isCode, label) => html`<button aria-pressed=${showsCode === isCode} onClick=${() => setShowsCode(isCode)}>${label}</button>`;
  return html`<aside ref=${panel} class="side-panel" tabindex="-1" aria-label=${_("Preview")} onKeyDown=${(event) => event.key === "Escape" && close(event)}>
    <header class="row">
      <div class="tabs">${tab(false, _("Preview"))}${tab(true, _("Code"))}</div>
      <span class="grow" />
      ${versions.length > 1 && html`<${Versions} versions=${versions} at=${at} onChoose=${(version) => setChosen(version)} />`}
      <${IconButton} icon="download" label=${_("Download")} onClick=${() => saveFile(`preview.${kind}`, page)} />
      <${IconButton} icon="x" label=${_("Close")} onClick=${close} />
    </header>
    ${showsCode
      ? html`<div class="markdown"><${Source} language=${kind} code=${page} /></div>`
      : html`<${Running} key=${page} kind=${kind} page=${page} /><footer>${LIMITS}</footer>`}
  </aside>`;
}

export function openPreview(block, button) {
  const seq = Number(button.closest("[data-seq]")?.dataset.seq);
  layout.set({ panel: html`<${Preview} key=${{}} clicked=${{ ...block, seq }} opener=${button.closest("button")} />` });
}
