// Adding an authenticator app and keeping the recovery codes, in Settings or on the way in.
import { api } from "../lib/api.js";
import { CopyButton, Field, Form, Loaded } from "../lib/controls.js";
import { _ } from "../lib/i18n.js";
import { html, useLoad } from "../lib/view.js";

export const CodeField = (props) =>
  html`<${Field} name="code" autocomplete="one-time-code" autocapitalize="none" spellcheck=${false} required ...${props} />`;

/** Gives `onSubmit` the secret and its first code, with the values of any fields among the children. */
export function NewAuthenticator({ onSubmit, onCancel, children }) {
  const made = useLoad(() => api.post("/api/auth/two-factor/secret/"));
  return html`<${Loaded} result=${made}>${({ secret, uri, qr }) => html`
    <${Form} submit=${_("Turn on")} onCancel=${onCancel} onSubmit=${(values) => onSubmit({ ...values, secret })}>
      <p class="muted">${_("Scan this with an authenticator app, or type the key into it.")}</p>
      <a class="qr" href=${uri}><img src=${qr} alt=${_("Open in an authenticator app")} /></a>
      <div class="row secret"><code class="grow">${secret.match(/.{4}/g).join(" ")}</code><${CopyButton} text=${secret} label=${_("Copy the key")} /></div>
      <${CodeField} label=${_("The six digits that the app shows")} inputmode="numeric" />
      ${children}
    <//>`}<//>`;
}

export function RecoveryCodes({ codes, onDone }) {
  return html`<${Form} submit=${_("I have saved them")} onSubmit=${onDone}>
    <p class="muted">${_("Keep these recovery codes somewhere safe. Each signs you in once without your phone. They will not be shown again.")}</p>
    <div class="row secret">
      <code class="grow recovery-codes">${codes.map((code) => html`<span>${code}</span>`)}</code>
      <${CopyButton} text=${codes.join("\n")} label=${_("Copy the recovery codes")} />
    </div>
  <//>`;
}
