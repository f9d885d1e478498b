// The choice of the tools that a chat's model may call. It loads when it is first opened.
import { api } from "../lib/api.js";
import { promptDialog } from "../lib/dialog.js";
import { _ } from "../lib/i18n.js";
import { boot, html, useLoad } from "../lib/view.js";
import { changeSettings } from "./conversations.js";
import { currentChoice } from "./models.js";
import { thread } from "./thread.js";

const BUILT_IN = new Map(Object.entries({
  memory: ["brain", _("Search past chats, remember and forget")],
  documents: ["file-text", _("Search and read on in files")],
  python: ["code", _("Calculate, query sheets and draw charts")],
  web: ["globe", _("Open links, and search if this site can")],
}));

const secretUrl = ({ label }) => `/api/tools/servers/${label}/secret/`;

async function askForKey(group) {
  const title = _("Your key for %(name)s", { name: group.label });
  const secret = await promptDialog({ title, label: _("API key"), type: "password", required: true });
  if (secret) await api.put(secretUrl(group), { secret });
  return Boolean(secret);
}

export async function toolChoices() {
  const groups = await api.all("/api/tools/");
  const { settings, blank } = thread.state;
  const { assistant, model } = currentChoice();
  const ids = groups.map(({ id }) => id);
  const chosen = settings.tools ?? (blank ? (assistant?.tools ?? ids) : [...BUILT_IN.keys()]);
  const noMemory = settings.remember === false || settings.temporary || !boot.me.memory_enabled;

  function item(group) {
    const [icon, hint] = BUILT_IN.get(group.id) ?? ["plug", _("MCP server")];
    const lacksKey = group.needs_secret && !group.has_secret;
    const checked = chosen.includes(group.id) && !lacksKey;
    async function run() {
      if (!lacksKey || (await askForKey(group))) changeSettings({ tools: ids.filter((id) => (id === group.id ? !checked : chosen.includes(id))) });
    }
    const reason = lacksKey ? _("Needs your key") : group.id === "memory" && noMemory && _("Memory off");
    return { label: group.label, icon, hint: reason || hint, checked, run };
  }

  const forgetKey = (group) => ({ label: _("Remove your key for %(name)s", { name: group.label }), icon: "key-round", run: () => api.delete(secretUrl(group)) });
  const keyed = groups.filter((group) => group.has_secret);
  const heading = model?.is_starter || model?.takes_tools === false ? _("This model cannot use tools") : _("Tools");
  return [{ heading }, ...groups.map(item), keyed.length && "-", ...keyed.map(forgetKey)];
}

/** For an assistant. `value` is null while its chats get all that the site offers. */
export function ToolFields({ value, onChange }) {
  const { data: groups = [] } = useLoad(() => api.all("/api/tools/"));
  const chosen = value ?? groups.map(({ id }) => id);
  const toggle = (id) => onChange(chosen.includes(id) ? chosen.filter((other) => other !== id) : [...chosen, id]);
  return html`<div class="field" role="group" aria-label=${_("Tools")}><strong>${_("Tools")}</strong><div class="row wrap">
    ${groups.map(({ id, label }) => html`<label class="check"><input type="checkbox" checked=${chosen.includes(id)} onChange=${() => toggle(id)} />${label}</label>`)}
  </div></div>`;
}
