// The ways of fitting a long chat into a prompt.
import { Field } from "../lib/controls.js";
import { _ } from "../lib/i18n.js";
import { html } from "../lib/view.js";

export const STRATEGIES = {
  layered: _("Layered: summary, important messages and recent turns"),
  summary: _("Summary and recent turns"),
  truncate: _("Recent turns only"),
};

/** With `inherits`, the strategy may be left to the assistant. The number of turns is the form's `window_turns`. */
export function StrategyFields({ strategy, turns, onChange, inherits }) {
  return html`<${Field} label=${_("Memory strategy")} as="select" value=${strategy} onChange=${({ target }) => onChange(target.value)}>
      ${inherits && html`<option value="">${_("Default")}</option>`}
      ${Object.entries(STRATEGIES).map(([name, label]) => html`<option value=${name}>${label}</option>`)}
    <//>
    ${strategy && strategy !== "layered" && html`<${Field} label=${_("Recent turns to keep")} name="window_turns" type="number" min="1" max="50"
      placeholder=${_("Default")} defaultValue=${turns} />`}`;
}
