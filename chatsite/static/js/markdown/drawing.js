// Diagrams and charts, drawn in place. Each is shown as an image, in which a browser runs nothing and fetches nothing.
import { IconButton } from "../lib/controls.js";
import { _ } from "../lib/i18n.js";
import { saveFile } from "../lib/saving.js";
import { reporting } from "../lib/toast.js";
import { createStore, html, useEffect, useRef, useState } from "../lib/view.js";
import { Source } from "./embeds.js";

const MOST_SECONDS = 10;
// The page's own thread lays the image out.
const MAX_SVG_CHARACTERS = 3_000_000;
// Smaller than this it could not be read, so it scrolls instead.
const SMALLEST_SCALE = 0.7;
const MAX_PNG_SIDE = 4096;
const MARGIN = 16;

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const readTheme = () => ({ theme: document.documentElement.dataset.theme || (systemIsDark.matches ? "dark" : "light") });
const look = createStore(readTheme());
systemIsDark.onchange = () => look.set(readTheme());
new MutationObserver(systemIsDark.onchange).observe(document.documentElement, { attributeFilter: ["data-theme"] });

let worker = null;
let queue = Promise.resolve();

function runInWorker(job) {
  worker ??= new Worker(new URL("drawing-worker.js", import.meta.url), { type: "module" });
  let timer;
  return new Promise((resolve, reject) => {
    function giveUp(reason) {
      worker.terminate();
      worker = null;
      reject(new Error(reason));
    }
    const tooLarge = _("It is too large.");
    worker.onerror = () => giveUp(_("The server cannot be reached. Check your connection."));
    worker.onmessage = ({ data: { started, drawing, error } }) => {
      if (started) timer = setTimeout(giveUp, MOST_SECONDS * 1000, tooLarge);
      // A worker remembers that a library failed to load.
      else if (error && !timer) worker.onerror();
      else if (error) reject(new Error(error.name === "address" ? _("Its data must be in the chart, not at an address.") : error.message));
      else if (drawing.svg.length > MAX_SVG_CHARACTERS) reject(new Error(tooLarge));
      else resolve(drawing);
    };
    worker.postMessage(job);
  }).finally(() => clearTimeout(timer));
}

function useDrawing(language, source, place) {
  const { theme } = look.use();
  const [result, setResult] = useState({});
  useEffect(() => {
    let wanted = true;
    queue = queue.then(async () => {
      if (!wanted) return;
      try {
        const drawing = await runInWorker({ language, source, theme, width: Math.max(280, place.current.clientWidth - 2 * MARGIN) });
        const url = `data:image/svg+xml,${encodeURIComponent(drawing.svg.toWellFormed())}`;
        const image = Object.assign(new Image(), { src: url });
        await image.decode();
        if (wanted) setResult({ drawing: { ...drawing, url, image } });
      } catch (error) {
        if (wanted) setResult({ error });
      }
    });
    return () => (wanted = false);
  }, [language, source, theme]);
  return result;
}

/** As pixels: an SVG file that is opened by itself would follow the addresses in it. */
const download = reporting(async ({ image, width, height, background }, name) => {
  const scale = Math.min(2, MAX_PNG_SIDE / Math.max(width, height));
  const canvas = new OffscreenCanvas(width * scale + 2 * MARGIN, height * scale + 2 * MARGIN);
  const context = Object.assign(canvas.getContext("2d"), { fillStyle: background });
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.drawImage(image, MARGIN, MARGIN, width * scale, height * scale);
  saveFile(`${name}.png`, await canvas.convertToBlob());
});

export default function Drawing({ language, info, code }) {
  const place = useRef();
  const { drawing, error } = useDrawing(language, code, place);
  const [showsSource, setShowsSource] = useState(false);
  const name = language === "mermaid" ? _("Diagram") : _("Chart");
  const toggle = html`<${IconButton} icon="code" label=${_("Show the source")} aria-pressed=${showsSource} onClick=${() => setShowsSource(!showsSource)} />`;
  const picture = () => html`<div class="code-block picture-block">
    <div class="code-bar">
      <span class="grow truncate">${info.replace(/^\S*/, "")}</span>${toggle}
      <${IconButton} icon="download" label=${_("Download")} onClick=${() => download(drawing, name)} />
    </div>
    <div class="picture-scroll" tabindex="0">
      <img src=${drawing.url} alt=${drawing.description || name} width=${Math.round(drawing.width)} height=${Math.round(drawing.height)}
        style=${{ minWidth: `${drawing.width * SMALLEST_SCALE}px` }} />
    </div>
  </div>`;
  return html`<figure ref=${place} class="drawing">
    ${drawing && !showsSource ? picture() : html`<${Source} language=${language} info=${info} code=${code}>${drawing && toggle}<//>`}
    ${error && html`<figcaption class="muted small truncate" title=${error.message}>
      ${_("This could not be drawn. %(reason)s", { reason: error.message.split("\n")[0] })}
    </figcaption>`}
  </figure>`;
}
