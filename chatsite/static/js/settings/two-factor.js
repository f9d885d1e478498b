// Turning two-factor sign-in on and off.
import { api } from "../lib/api.js";
import { Field, Form, Loaded } from "../lib/controls.js";
import { Dialog, openDialog } from "../lib/dialog.js";
import { _, ngettext } from "../lib/i18n.js";
import { boot, html, useLoad, useState } from "../lib/view.js";
import { CodeField, NewAuthenticator, RecoveryCodes } from "./authenticator.js";
import { Setting } from "./layout.js";

const ROUTE = "/api/auth/two-factor/";

function Proof({ enabled }) {
  return html`${boot.has_password && html`<${Field} label=${_("Password")} name="password" type="password" autocomplete="current-password" required />`}
    ${enabled && html`<${CodeField} name="current_code" label=${_("Code from your present app, or a recovery code")} />`}`;
}

/** `children(send)` is the form. If the answer holds recovery codes, they take its place. */
function Change({ title, path = "", close, children }) {
  const [codes, setCodes] = useState(null);
  const send = (values) => api.post(ROUTE + path, values).then((answer) => (answer ? setCodes(answer.recovery_codes) : close()));
  return html`<${Dialog} title=${codes ? _("Your recovery codes") : title} close=${close}>
    ${codes ? html`<${RecoveryCodes} codes=${codes} onDone=${close} />` : children(send)}
  <//>`;
}

const AddApp = ({ enabled, close }) => html`<${Change} title=${_("Two-factor sign-in")} close=${close}>
  ${(send) => html`<${NewAuthenticator} onSubmit=${send} onCancel=${close}><${Proof} enabled=${enabled} /><//>`}
<//>`;

const Confirm = ({ title, path, close }) => html`<${Change} title=${title} path=${path} close=${close}>
  ${(send) => html`<${Form} submit=${title} onSubmit=${send} onCancel=${close}><${Proof} enabled /><//>`}
<//>`;

export function TwoFactor({ onChange }) {
  const state = useLoad(() => api.get(ROUTE));
  const action = (title, dialog, props) =>
    html`<button class="button" onClick=${() => openDialog(dialog, { title, ...props }).then(state.reload).then(onChange)}>${title}</button>`;
  return html`<${Loaded} result=${state}>${({ enabled, required, recovery_codes_left: left }) => {
    const hint = enabled
      ? ngettext("On. You have %(count)s recovery code left.", "On. You have %(count)s recovery codes left.", left)
      : _("Also ask for a code from an app on your phone.");
    return html`<${Setting} title=${_("Two-factor sign-in")} hint=${hint}><div class="row wrap">
      ${action(enabled ? _("Change app") : _("Set up"), AddApp, { enabled })}
      ${enabled && action(_("New recovery codes"), Confirm, { path: "recovery-codes/" })}
      ${enabled && !required && action(_("Turn off"), Confirm, { path: "off/" })}
    </div><//>`;
  }}<//>`;
}
