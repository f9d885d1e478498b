// The models and assistants on offer, the picker that chooses between them, and the switch for how hard they think.
import { api } from "../lib/api.js";
import { Icon } from "../lib/controls.js";
import { _, formatNumber } from "../lib/i18n.js";
import { menuTrigger } from "../lib/menu.js";
import { browserStorage } from "../lib/storage.js";
import { boot, createStore, html } from "../lib/view.js";
import { changeSettings } from "./conversations.js";
import { openLazily } from "./lazy.js";
import { onFrame } from "./socket.js";
import { thread } from "./thread.js";

const POLL_MS = 1000;

export const catalog = createStore({ models: boot.models?.results ?? [], starter: boot.models?.starter, assistants: [] });

export const isPreparing = (starter) => starter?.state === "downloading" || starter?.state === "converting";

let pollTimer;

export async function loadModels() {
  const { results: models, starter } = await api.get("/api/models/");
  catalog.set({ models, starter });
  clearTimeout(pollTimer);
  // A failed poll means that the server is away; the socket's return starts it again.
  if (isPreparing(starter)) pollTimer = setTimeout(() => loadModels().catch(() => {}), POLL_MS);
}

export async function loadCatalog() {
  const [assistants] = await Promise.all([api.all("/api/assistants/"), loadModels()]);
  catalog.set({ assistants });
  forgetVanishedChoice();
}

function forgetVanishedChoice() {
  const { model, assistant } = browserStorage.read("choice") ?? {};
  const { models, assistants } = catalog.state;
  const exists = assistant ? assistants.some(({ id }) => id === assistant) : models.some(({ name }) => name === model);
  if (exists || !(model || assistant)) return;
  browserStorage.write("choice", null);
  if (thread.state.blank) changeSettings({ model: "", assistant: null });
}

onFrame("open", () => loadCatalog().catch(() => {}));

// An admin may have changed the models since they were loaded.
const refresh = () => loadModels().catch(() => {});
document.addEventListener("visibilitychange", () => document.hidden || refresh());
onFrame("error", ({ code }) => code === "unknown_model" && refresh());
onFrame("message", ({ message }) => {
  const isOpenReply = message.conversation === thread.state.id && message.role === "assistant" && !message.metadata.compared;
  if (isOpenReply && message.model && message.model !== currentChoice().model?.name) refresh();
});

/** The assistant and the model that the open chat's next reply will use, or the name of one that is `missing`. */
export function currentChoice() {
  const { settings } = thread.state;
  const { models, assistants } = catalog.state;
  const assistant = assistants.find(({ id }) => id === settings.assistant);
  const name = settings.model || assistant?.model;
  // The starter is only a stand-in, whose chats move on to the default.
  const model = models.find((each) => (name && name !== "starter" ? each.name === name : each.is_default));
  return { assistant, model, missing: model ? "" : name };
}

export function useChoice() {
  catalog.use();
  thread.use((state) => state.settings);
  return currentChoice();
}

function describe(model) {
  if (model.is_starter) return _("Small, English only, runs on this server");
  const context = _("%(count)s tokens", { count: formatNumber(model.context_tokens) });
  return model.accepts_images ? `${context} · ${_("Sees images")}` : context;
}

function choices() {
  const { models, assistants } = catalog.state;
  const chosen = currentChoice();
  return [
    { heading: _("Models") },
    ...models.map((model) => ({
      label: model.label,
      hint: describe(model),
      checked: !chosen.assistant && model === chosen.model,
      run: () => changeSettings({ model: model.name, assistant: null }),
    })),
    assistants.length && { heading: _("Assistants") },
    ...assistants.map((assistant) => ({
      label: assistant.name,
      hint: !assistant.is_owner && _("Shared by %(name)s", { name: assistant.owner }),
      checked: assistant === chosen.assistant,
      run: () => changeSettings({ model: "", assistant: assistant.id }),
    })),
    "-",
    models.length > 1 && { label: _("Compare models"), icon: "columns-2", run: () => openLazily("compare") },
    { label: _("Manage assistants"), icon: "bot", run: () => openLazily("assistants") },
    boot.me.is_staff && { label: _("Connect a provider"), icon: "plug", run: () => openLazily("provider") },
  ];
}

export function ModelPicker() {
  const { assistant, model, missing } = useChoice();
  const chosen = assistant?.name ?? model?.label ?? (missing || _("Model"));
  const name = missing ? _("%(name)s (unavailable)", { name: chosen }) : chosen;
  return html`<button type="button" class="chip model-picker" aria-label=${_("Model: %(name)s", { name })} ...${menuTrigger(choices)}>
    ${(missing || assistant) && html`<${Icon} name=${missing ? "circle-alert" : "bot"} />`}<span class="truncate">${name}</span><${Icon} name="chevron-down" />
  </button>`;
}

export const EFFORTS = { none: _("No thinking"), low: _("Think a little"), medium: _("Think more"), high: _("Think hard") };

export function EffortSwitch() {
  const { assistant, model } = useChoice();
  if (!model?.can_reason) return null;
  const own = thread.state.settings.reasoning_effort ?? null;
  const inherited = EFFORTS[assistant?.reasoning_effort];
  const choice = (effort, label, hint) => ({ label, hint, checked: effort === own, run: () => changeSettings({ reasoning_effort: effort }) });
  const levels = () => [
    choice(null, _("Default"), inherited ?? _("The model's own")),
    ...Object.entries(EFFORTS).map(([effort, label]) => choice(effort, label)),
  ];
  const chosen = EFFORTS[own] ?? inherited;
  const thinks = chosen && chosen !== EFFORTS.none;
  return html`<button type="button" class="chip ${thinks ? "active" : chosen ? "" : "quiet"}" title=${_("Thinking")} aria-label=${_("Thinking: %(level)s", { level: chosen ?? _("Default") })} ...${menuTrigger(levels)}>
    <${Icon} name="lightbulb" /><span class="chip-label">${chosen ?? _("Thinking")}</span>
  </button>`;
}
