// Icons, buttons and forms.
import { _ } from "./i18n.js";
import { h, html, useState } from "./view.js";

/** `name` is one of those in templates/icons.html. */
export function Icon({ name, class: extra = "" }) {
  return html`<svg class="icon ${extra}" aria-hidden="true"><use href="#icon-${name}" /></svg>`;
}

export function IconButton({ icon, label, class: extra = "", ...rest }) {
  return html`<button type="button" class="icon-button ${extra}" aria-label=${label} title=${label} ...${rest}>
    <${Icon} name=${icon} />
  </button>`;
}

export function Spinner() {
  return html`<span class="row muted" role="status">
    <${Icon} name="loader-circle" class="spin" /><span class="visually-hidden">${_("Loading…")}</span>
  </span>`;
}

export function ErrorNotice({ error, children }) {
  if (!error) return null;
  return html`<div class="notice danger" role="alert">
    <${Icon} name="circle-alert" /><span class="grow plain-text">${error.message}</span>${children}
  </div>`;
}

export function Empty({ icon, children }) {
  return html`<div class="empty"><${Icon} name=${icon} />${children}</div>`;
}

/** Shows a `useLoad` result: a spinner, its error, or `children(data)`. */
export function Loaded({ result, children }) {
  if (result.error) return html`<${ErrorNotice} error=${result.error} />`;
  return result.data === undefined ? html`<div class="empty"><${Spinner} /></div>` : children(result.data);
}

// Plain http:// on a local network, where many people host this, has no navigator.clipboard.
async function copyText(text) {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  const fill = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", fill, { once: true });
  document.execCommand("copy");
}

export function CopyButton({ text, label = _("Copy") }) {
  const [copied, setCopied] = useState(false);
  async function copy() {
    await copyText(text);
    setCopied(true);
    setTimeout(() => setCopied(false), 1500);
  }
  return html`<${IconButton} icon=${copied ? "check" : "copy"} label=${copied ? _("Copied") : label} onClick=${copy} />`;
}

// Preact's useId starts again in each root, and every dialog is a root.
let fieldsMade = 0;

/** A labelled control. `as` is input, textarea or select; other props go to it. */
export function Field({ label, hint, as = "input", children, ...rest }) {
  const [id] = useState(() => `field-${++fieldsMade}`);
  return html`<div class="field">
    <label for=${id}>${label}</label>
    ${h(as, { id, "aria-describedby": hint && `${id}-hint`, ...rest }, children)}
    ${hint && html`<small id="${id}-hint">${hint}</small>`}
  </div>`;
}

/** Gives `onSubmit` the named fields' values, waits for it, and shows what it throws. */
export function Form({ onSubmit, submit, onCancel, danger, children }) {
  const [{ busy, error }, setProgress] = useState({});
  async function handle(event) {
    event.preventDefault();
    // Enter in a text area submits even while the button is disabled.
    if (busy) return;
    const form = event.currentTarget;
    setProgress({ busy: true });
    try {
      await onSubmit(Object.fromEntries(new FormData(form)), form);
      setProgress({});
    } catch (failure) {
      setProgress({ error: failure });
    }
  }
  return html`<form class="stack" onSubmit=${handle}>
    ${children}
    <${ErrorNotice} error=${error} />
    <div class="row end">
      ${onCancel && html`<button type="button" class="button" onClick=${() => onCancel()}>${_("Cancel")}</button>`}
      <button class="button primary ${danger ? "danger" : ""}" disabled=${busy}>${submit}</button>
    </div>
  </form>`;
}

/** Whether a key belongs to an input method. Safari ends the composition first, then sends Enter as key code 229. */
export const isComposing = (event) => event.isComposing || event.keyCode === 229;
