// The settings page.
import { html, render } from "../lib/view.js";
import { ConnectedApps } from "./connected-apps.js";
import { Data } from "./data.js";
import { Keys } from "./keys.js";
import { Appearance, Personalisation } from "./preferences.js";
import { Security } from "./security.js";
import { Usage } from "./usage.js";

render(html`<${Appearance} /><${Personalisation} /><${Usage} /><${Keys} /><${ConnectedApps} /><${Security} /><${Data} />`, document.getElementById("app"));
