// Modal dialogs on the browser's own <dialog>, which traps focus, gives it back and closes on Escape.
import { Field, Form, IconButton, isComposing } from "./controls.js";
import { _ } from "./i18n.js";
import { html, render, useLayoutEffect, useRef } from "./view.js";

/** Shows `View`, passing it `close(result)`, and resolves with that result. */
export function openDialog(View, props = {}) {
  const host = document.body.appendChild(document.createElement("div"));
  return new Promise((resolve) => {
    function close(result) {
      host.querySelector("dialog")?.close();
      render(null, host);
      host.remove();
      resolve(result);
    }
    render(html`<${View} ...${props} close=${close} />`, host);
  });
}

/**
 * `kind` is "wide", "side" (a panel at the right edge) or left out. While it holds a Form that was changed and not
 * saved, or a `.secret` that is shown only once, a click beside it does nothing, and Escape and the close button ask.
 */
export function Dialog({ title, close, kind = "", children }) {
  const dialog = useRef();
  useLayoutEffect(() => dialog.current.showModal(), []);
  const atStake = () => dialog.current.querySelector("form[data-changed], .secret");
  // On mousedown, not click: a text selection dragged past the edge must not close it.
  const closeFromBackdrop = (event) => event.target === dialog.current && !atStake() && close();
  async function leave(event) {
    event.preventDefault();
    const held = atStake();
    const question = held?.matches("form")
      ? { title: _("Discard your changes?"), action: _("Discard") }
      : { title: _("Have you copied it?"), text: _("It will not be shown again."), action: _("Close"), danger: false };
    if (!held || (await confirmDialog(question))) close();
  }
  // A file input's "cancel" bubbles. The dialog's own can be refused only once in a row, so Escape is caught earlier.
  const onCancel = (event) => event.target === dialog.current && leave(event);
  const onKeyDown = (event) => event.key === "Escape" && atStake() && !isComposing(event) && !event.target.closest(".menu") && leave(event);
  return html`<dialog ref=${dialog} class="dialog ${kind}" aria-label=${title}
    onClose=${() => close()} onCancel=${onCancel} onKeyDown=${onKeyDown} onMouseDown=${closeFromBackdrop}>
    <header><h2 class="grow">${title}</h2><${IconButton} icon="x" label=${_("Close")} onClick=${leave} /></header>
    <div class="dialog-body stack" tabindex=${kind === "side" ? 0 : undefined}>${children}</div>
  </dialog>`;
}

function Question({ title, text, action, danger, field, close }) {
  return html`<${Dialog} title=${title} close=${close}>
    <${Form} submit=${action} danger=${danger} onCancel=${close} onSubmit=${({ answer = true }) => close(answer)}>
      ${text && html`<p class="muted plain-text">${text}</p>`}
      ${field && html`<${Field} name="answer" autocomplete="off" autofocus ...${field} />`}
    <//>
  <//>`;
}

/** Resolves to true if the user agrees. */
export function confirmDialog({ title, text, action = _("Delete"), danger = true }) {
  return openDialog(Question, { title, text, action, danger });
}

/** Resolves to the text typed, or to undefined if the user cancels. Other options go to the Field. */
export function promptDialog({ title, text, action = _("Save"), value = "", ...field }) {
  const onFocus = (event) => event.target.select();
  return openDialog(Question, { title, text, action, field: { defaultValue: value, onFocus, ...field } });
}

function SignedOut({ close }) {
  const next = encodeURIComponent(location.pathname + location.search);
  return html`<${Dialog} title=${_("You are signed out")} close=${close}>
    <p class="muted">${_("Sign in again to go on. Your message drafts are kept.")}</p>
    <div class="row end"><a class="button primary" href="/login/?next=${next}" autofocus>${_("Sign in")}</a></div>
  <//>`;
}

let asking = null;

export function askToSignIn() {
  asking ??= openDialog(SignedOut).then(() => (asking = null));
}
