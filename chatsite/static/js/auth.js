// Signing in, its second factor, signing up and choosing a new password.
import { request } from "./lib/api.js";
import { ErrorNotice, Field, Form } from "./lib/controls.js";
import { clearDeletedAccounts } from "./lib/deleted-accounts.js";
import { _, language, LANGUAGES } from "./lib/i18n.js";
import { showLanguage } from "./lib/preferences.js";
import { boot, html, render, useState } from "./lib/view.js";
import { CodeField, NewAuthenticator, RecoveryCodes } from "./settings/authenticator.js";

function goOn() {
  const next = new URL(boot.next || "/", location.origin);
  location.replace(next.origin === location.origin ? next : "/");
}

const submitTo = (route, extra) => (values) =>
  request("POST", `/api/auth/${route}/`, { ...values, ...extra }).then(goOn, (error) => {
    if (!["code_required", "authenticator_required"].includes(error.code)) throw error;
    location.replace(`/code/?${new URLSearchParams({ next: boot.next })}`);
  });

const Username = () =>
  html`<${Field} label=${_("Username")} name="username" autocomplete="username" autocapitalize="none" required autofocus />`;

const NewPassword = ({ label }) =>
  html`<${Field} label=${label} name="password" type="password" autocomplete="new-password" required
    hint=${_("At least 8 characters, and not a common one.")} />`;

const SignInLink = () =>
  html`<p class="centered muted">${_("Already have an account?")} <a href="/login/">${_("Sign in")}</a></p>`;

const SingleSignOn = () =>
  boot.sso && html`<a class="button" href=${boot.sso.url}>${_("Continue with %(name)s", { name: boot.sso.label })}</a>`;

const Refused = ({ message }) => html`<${ErrorNotice} error=${{ message }} /><${SignInLink} />`;

function WayIn() {
  if (boot.signup === "open") return html`${_("New here?")} <a href="/signup/">${_("Create account")}</a>`;
  return boot.needs_admin
    ? _("This site is new. To create the first account, open the link that the server printed when it started.")
    : _("No account, or forgot your password? Ask your administrator for a link.");
}

function SignIn() {
  return html`<div class="card stack">
      <${Form} submit=${_("Sign in")} onSubmit=${submitTo("login")}>
        <${Username} />
        <${Field} label=${_("Password")} name="password" type="password" autocomplete="current-password" required />
      <//>
      <${SingleSignOn} />
    </div>
    <p class="centered muted"><${WayIn} /></p>`;
}

function SignUp() {
  if (!boot.token_valid && boot.signup !== "open") {
    const message = boot.token
      ? _("This link has expired or was already used. Ask your administrator for a new one.")
      : _("You need an invitation to sign up here. Ask your administrator for a link.");
    return html`<${Refused} message=${message} />`;
  }
  return html`<div class="card stack">
      <${Form} submit=${_("Create account")} onSubmit=${submitTo("register", boot.token_valid && { invite: boot.token })}>
        <${Username} /><${NewPassword} label=${_("Password")} />
      <//>
      <${SingleSignOn} />
    </div>
    ${!boot.first_admin && html`<${SignInLink} />`}`;
}

function Reset() {
  if (!boot.token_valid) {
    return html`<${Refused} message=${_("This link has expired or was already used. Ask your administrator for a new one.")} />`;
  }
  return html`<div class="card">
    <${Form} submit=${_("Save password")} onSubmit=${submitTo("reset", { token: boot.token })}>
      <${NewPassword} label=${_("New password")} />
    <//>
  </div>`;
}

const StartAgain = () => html`<p class="centered"><a href="/login/">${_("Start again")}</a></p>`;

function Code() {
  return html`<div class="card">
      <${Form} submit=${_("Sign in")} onSubmit=${submitTo("code")}>
        <${CodeField} label=${_("Verification code")} autofocus
          hint=${_("Lost your phone? Type a recovery code, or ask your administrator to reset this.")} />
      <//>
    </div>
    <${StartAgain} />`;
}

function SetUp() {
  const [codes, setCodes] = useState(null);
  const finish = async (values) => setCodes((await request("POST", "/api/auth/code/", values)).recovery_codes);
  if (codes) return html`<div class="card"><${RecoveryCodes} codes=${codes} onDone=${goOn} /></div>`;
  return html`<div class="card"><${NewAuthenticator} onSubmit=${finish} /></div><${StartAgain} />`;
}

const Languages = () =>
  html`<div class="tabs small">
    ${Object.entries(LANGUAGES).map(
      ([code, name]) =>
        html`<button lang=${code} aria-pressed=${code === language} onClick=${() => showLanguage(code)}>${name}</button>`,
    )}
  </div>`;

render(html`<${{ login: SignIn, signup: SignUp, reset: Reset, code: Code, set_up: SetUp }[boot.mode]} />`, document.getElementById("app"));
render(html`<${Languages} />`, document.getElementById("languages"));
clearDeletedAccounts();
