// Says plainly when the small starter model is the one answering, and how its download is going.
import { api } from "../lib/api.js";
import { Icon } from "../lib/controls.js";
import { _ } from "../lib/i18n.js";
import { reporting } from "../lib/toast.js";
import { boot, html } from "../lib/view.js";
import { openLazily } from "./lazy.js";
import { isPreparing, loadModels } from "./models.js";

const retry = reporting(async () => {
  await api.post("/api/providers/starter/retry/");
  await loadModels();
});

function headline({ state, progress }) {
  if (state === "downloading") return _("Downloading the starter model: %(percent)s", { percent: `${Math.floor(progress * 100)}%` });
  if (state === "converting") return _("Preparing the starter model…");
  return state === "failed" ? _("The starter model could not be set up") : _("You are using the starter model");
}

export default function StarterNotice({ starter, brief }) {
  const isAdmin = boot.me.is_staff;
  const connect = () => openLazily("provider");
  if (brief && starter.state === "ready") {
    return html`<p class="footnote">${_("The starter model is small, English only and often wrong.")}${" "}
      ${isAdmin && html`<button class="link" onClick=${connect}>${_("Connect a provider")}</button>`}</p>`;
  }
  const failed = starter.state === "failed";
  const advice = isAdmin ? _("Connect a provider for good answers.") : _("Your administrator can connect a better one.");
  return html`<section class="starter ${failed ? "failed" : ""}" aria-label=${_("Starter model")}>
    <${Icon} name=${failed ? "triangle-alert" : "cpu"} />
    <div class="grow">
      <strong>${headline(starter)}</strong>
      <p class="muted plain-text">${failed ? starter.error : `${_("The starter model is small, English only and often wrong.")} ${advice}`}</p>
      ${isPreparing(starter) && html`<progress value=${starter.progress} aria-label=${_("Starter model")} />`}
    </div>
    ${isAdmin && html`<div class="row">
      ${failed && html`<button class="button small" onClick=${retry}>${_("Retry")}</button>`}
      <button class="button small" onClick=${connect}>${_("Connect a provider")}</button>
    </div>`}
  </section>`;
}
