// The password, and the browsers that are signed in.
import { api } from "../lib/api.js";
import { Choice, Field, Form, Icon, Loaded } from "../lib/controls.js";
import { Dialog, openDialog } from "../lib/dialog.js";
import { _, formatDateTime } from "../lib/i18n.js";
import { signOut } from "../lib/storage.js";
import { reporting, toast } from "../lib/toast.js";
import { boot, html, useLoad } from "../lib/view.js";
import { keyChanges } from "./keys.js";
import { Section, Setting } from "./layout.js";
import { TwoFactor } from "./two-factor.js";

// In this order, since each browser also claims to be those after it.
const BROWSERS = { Edge: /Edg/, Opera: /OPR/, Firefox: /Firefox|FxiOS/, Chrome: /Chrome|CriOS/, Safari: /Safari/ };
const SYSTEMS = { iPhone: /iPhone/, iPad: /iPad/, Android: /Android/, Windows: /Windows/, macOS: /Macintosh/, ChromeOS: /CrOS/, Linux: /Linux/ };

function deviceName(agent) {
  const names = [BROWSERS, SYSTEMS].map((known) => Object.keys(known).find((name) => known[name].test(agent)));
  return names.filter(Boolean).join(" · ") || agent || _("Unknown browser");
}

function ChangePassword({ close }) {
  async function save(values) {
    await api.post("/api/auth/password/", { ...values, revoke_keys: Boolean(values.revoke_keys) });
    keyChanges.set({});
    close();
    toast(_("Password changed"));
  }
  return html`<${Dialog} title=${_("Change password")} close=${close}>
    <${Form} submit=${_("Save password")} onSubmit=${save} onCancel=${close}>
      <input hidden autocomplete="username" value=${boot.me.username} />
      <${Field} label=${_("Current password")} name="current_password" type="password" autocomplete="current-password" required autofocus />
      <${Field} label=${_("New password")} name="password" type="password" autocomplete="new-password" required
        hint=${_("At least 8 characters, and not a common one.")} />
      <${Choice} type="checkbox" name="revoke_keys" defaultChecked label=${_("Revoke my API keys and connected apps too")}
        hint=${_("Anyone who knew the old password could have made one.")} />
    <//>
  <//>`;
}

function Device({ device, onSignOut }) {
  const details = [device.address, _("Last active %(time)s", { time: formatDateTime(device.refreshed_at) })];
  return html`<li>
    <${Icon} name=${/Mobi/.test(device.user_agent) ? "smartphone" : "monitor"} />
    <div class="grow">
      <p class="row wrap">
        <strong class="truncate">${deviceName(device.user_agent)}</strong>
        ${device.current && html`<span class="badge accent">${_("This device")}</span>`}
      </p>
      <p class="muted small">${details.filter(Boolean).join(" · ")}</p>
    </div>
    <button class="button small" onClick=${onSignOut}>${_("Sign out")}</button>
  </li>`;
}

export function Security() {
  const devices = useLoad(() => api.all("/api/devices/"));
  const end = reporting(({ id, current }) => (current ? signOut() : api.delete(`/api/devices/${id}/`).then(devices.reload)));
  const hint = boot.has_password ? _("Changing it signs you out on your other devices.") : _("You sign in through your organisation.");
  return html`<${Section} id="security" title=${_("Password and devices")}>
    <${Setting} title=${_("Password")} hint=${hint}>
      ${boot.has_password && html`<button class="button" onClick=${() => openDialog(ChangePassword).then(devices.reload)}>${_("Change password")}</button>`}
    <//>
    <${TwoFactor} onChange=${devices.reload} />
    ${boot.sso && html`<${Setting} title=${_("Single sign-on")} hint=${_("Sign in to this account with %(name)s.", { name: boot.sso.label })}>
      <a class="button" href="/sso/link/">${_("Manage")}</a>
    <//>`}
    <${Loaded} result=${devices}>${(all) => html`<ul class="list" aria-label=${_("Signed-in devices")}>
      ${all.toSorted((a, b) => b.current - a.current).map((device) => html`<${Device} key=${device.id} device=${device} onSignOut=${() => end(device)} />`)}
    </ul>`}<//>
  <//>`;
}
