import { html } from "../lib/view.js";

export function Section({ id, title, children }) {
  return html`<section id=${id} class="settings" aria-label=${title}><h2>${title}</h2><div class="card">${children}</div></section>`;
}

/** A name and its explanation, with the control beside them. */
export function Setting({ title, hint, children }) {
  return html`<div class="setting">
    <div class="grow"><strong>${title}</strong>${hint && html`<p class="muted small">${hint}</p>`}</div>
    ${children}
  </div>`;
}
