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
async function toClipboard(byType) {
  const forms = Object.entries(byType);
  const blobs = Object.fromEntries(forms.map(([type, text]) => [type, new Blob([text], { type })]));
  if (navigator.clipboard) return navigator.clipboard.write([new ClipboardItem(blobs)]);
  const fill = (event) => {
    forms.forEach((form) => event.clipboardData.setData(...form));
    event.preventDefault();
  };
  document.addEventListener("copy", fill, { once: true });
  document.execCommand("copy");
}

/** Copies `text`, or what `forms(button)` gives for each media type. */
export function CopyButton({ text, forms, label = _("Copy") }) {
  const [copied, setCopied] = useState(false);
  async function copy({ currentTarget }) {
    await toClipboard(forms?.(currentTarget) ?? { "text/plain": text });
    setCopied(true);
    setTimeout(() => setCopied(false), 1500);
  }
  return html`<${IconButton} icon=${copied ? "check" : "copy"} label=${copied ? _("Copied") : label} onClick=${copy} />`;
}

export function Choice({ label, hint, ...input }) {
  return html`<label class="choice"><input ...${input} /><span>${label}${hint && html`<small>${hint}</small>`}</span></label>`;
}

// Preact's useId starts again in each root, and every dialog is a root.
let fieldsMade = 0;

/** What the Form has found wrong, and the props of the element that hears of it. */
function useProblem() {
  const [problem, setProblem] = useState(null);
  function onproblem(event) {
    event.preventDefault();
    setProblem(event.detail);
  }
  return [problem, { onproblem, onInput: () => setProblem(null) }];
}

/** A Field for controls that have labels of their own, such as radio buttons. */
export function FieldGroup({ children }) {
  const [problem, listeners] = useProblem();
  return html`<div class="field" ...${listeners}>${children}${problem && html`<small role="alert">${problem}</small>`}</div>`;
}

/** A labelled control. `as` is input, textarea or select; other props go to it. Its Form tells it what is wrong. */
export function Field({ label, hint, as = "input", children, ...rest }) {
  const [id] = useState(() => `field-${++fieldsMade}`);
  const [problem, listeners] = useProblem();
  const note = problem ?? hint;
  return html`<div class="field" ...${listeners}>
    <label for=${id}>${label}</label>
    ${h(as, { id, "aria-describedby": note && `${id}-note`, "aria-invalid": problem ? true : undefined, ...rest }, children)}
    ${note && html`<small key=${Boolean(problem)} id="${id}-note" role=${problem ? "alert" : undefined}>${note}</small>`}
  </div>`;
}

/** The browser's own sentence is in the browser's language, which need not be the page's. */
function problemOf({ validity, type, min, max, minLength, validationMessage }) {
  if (validity.valueMissing) return /radio|select|checkbox/.test(type) ? _("Choose one of the options.") : _("Fill this in.");
  if (validity.rangeUnderflow) return _("Enter %(min)s or more.", { min });
  if (validity.rangeOverflow) return _("Enter %(max)s or less.", { max });
  if (validity.tooShort) return _("Enter at least %(count)s characters.", { count: minLength });
  if (type === "number") return validity.badInput ? _("Enter a number.") : _("Enter a whole number.");
  if (type === "url") return _("Enter a whole address, such as https://example.com.");
  return validity.customError ? validationMessage : _("This is not in the right form.");
}

/** Says whether the control is in a Field, which then shows the sentence. */
const tell = (control, detail) => !control.dispatchEvent(new CustomEvent("problem", { detail, bubbles: true, cancelable: true }));

/** Takes `[control, sentence]` pairs, and returns an error with the sentences that have no Field to stand beside. */
function showProblems(problems) {
  const homeless = problems.filter(([control, sentence]) => !(control && tell(control, sentence)));
  problems.forEach(([control]) => control?.closest("details")?.toggleAttribute("open", true));
  problems[0][0]?.focus();
  return homeless.length ? new Error([...new Set(homeless.map(([, sentence]) => sentence))].join("\n")) : null;
}

/**
 * Checks the fields, gives `onSubmit` the values of the named ones, waits for it, and shows what it throws. What the
 * API says of a field appears beside the Field of the same `name`.
 */
export function Form({ onSubmit, submit, onCancel, danger, children }) {
  const [{ busy, error }, setProgress] = useState({});
  async function handle(event) {
    event.preventDefault();
    // Enter in a text area submits even while the button is disabled.
    if (busy) return;
    const form = event.currentTarget;
    const controls = [...form.elements].filter((control) => control.willValidate);
    controls.forEach((control) => tell(control, null));
    const invalid = controls.filter(({ validity }) => !validity.valid);
    if (invalid.length) return setProgress({ error: showProblems(invalid.map((control) => [control, problemOf(control)])) });
    setProgress({ busy: true });
    try {
      await onSubmit(Object.fromEntries(new FormData(form)), form);
      delete form.dataset.changed;
      setProgress({});
    } catch (failure) {
      // A path such as "parameters.top_p" or "tags[0]" belongs to the innermost name that the form has.
      const controlAt = (path) => path.split(/\W/).map((name) => controls.find((control) => name && control.name === name)).findLast(Boolean);
      const problems = Object.entries(failure.fields ?? {}).map(([path, sentence]) => [controlAt(path), sentence]);
      setProgress({ error: problems.length ? showProblems(problems) : failure });
    }
  }
  return html`<form class="stack" novalidate onSubmit=${handle} onInput=${({ currentTarget }) => (currentTarget.dataset.changed = "")}>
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
