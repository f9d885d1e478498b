// The switch in the message box for how hard the model thinks.
import { Icon } from "../lib/controls.js";
import { _ } from "../lib/i18n.js";
import { menuTrigger } from "../lib/menu.js";
import { html } from "../lib/view.js";
import { changeSettings } from "./conversations.js";
import { useChoice } from "./models.js";
import { thread } from "./thread.js";

export const EFFORTS = { none: _("No thinking"), low: _("Think a little"), medium: _("Think more"), high: _("Think hard") };

export function EffortSwitch() {
  const { assistant, model } = useChoice();
  if (!model?.can_reason) return null;
  const own = thread.state.settings.reasoning_effort ?? null;
  const inherited = EFFORTS[assistant?.reasoning_effort];
  const choice = (effort, label, hint) => ({ label, hint, checked: effort === own, run: () => changeSettings({ reasoning_effort: effort }) });
  const choices = () => [
    choice(null, _("Default"), inherited ?? _("The model's own")),
    ...Object.entries(EFFORTS).map(([effort, label]) => choice(effort, label)),
  ];
  const chosen = EFFORTS[own] ?? inherited;
  const thinks = chosen && chosen !== EFFORTS.none;
  return html`<button type="button" class="chip ${thinks ? "active" : chosen ? "" : "quiet"}" title=${_("Thinking")} aria-label=${_("Thinking: %(level)s", { level: chosen ?? _("Default") })} ...${menuTrigger(choices)}>
    <${Icon} name="lightbulb" /><span class="chip-label">${chosen ?? _("Thinking")}</span>
  </button>`;
}
