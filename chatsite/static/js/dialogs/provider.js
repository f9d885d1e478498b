// An administrator connects a provider: address and key, then a model, then what was found out about it.
// Only the last step stores anything, and it waits on no provider, so Cancel always means it.
import { changeSettings } from "../chat/conversations.js";
import { loadCatalog } from "../chat/models.js";
import { api } from "../lib/api.js";
import { Field, Form, Icon, Loaded } from "../lib/controls.js";
import { Dialog } from "../lib/dialog.js";
import { _, formatNumber, ngettext } from "../lib/i18n.js";
import { toast } from "../lib/toast.js";
import { html, useLoad, useState } from "../lib/view.js";

const WIRE_FORMATS = { completions: "Chat Completions", responses: "OpenAI Responses", messages: "Anthropic Messages" };

function listedText(count) {
  if (!count) return _("It lists no models. Type a model's name to test it.");
  return ngettext("It lists %(count)s model. Choose one to test.", "It lists %(count)s models. Choose one to test.", count);
}

// The findings and the last button would often be below the fold.
const showEnd = (element) => element && requestAnimationFrame(() => element.closest("form")?.lastElementChild.scrollIntoView({ block: "nearest" }));

function Findings({ model, tried: { found, assumed_context_tokens: assumed } }) {
  const abilities = { accepts_images: _("Sees images"), takes_tools: _("Uses tools"), can_reason: _("Can reason") };
  const hint = found.context_tokens
    ? _("In tokens. Correct anything here that is wrong.")
    : _("None was found. If you leave it empty, %(count)s tokens.", { count: formatNumber(assumed) });
  const check = (name, label, isOn) => html`<label class="check"><input type="checkbox" name=${name} defaultChecked=${isOn} />${label}</label>`;
  return html`<p class="notice accent" role="status"><${Icon} name="circle-check" />${_("%(model)s answered.", { model })}</p>
    <${Field} label=${_("Context size")} name="context_tokens" type="number" min="1024" hint=${hint} defaultValue=${found.context_tokens ?? ""} />
    <div class="columns" ref=${showEnd}>${Object.entries(abilities).map(([name, label]) => check(name, label, found[name]))}</div>
    ${check("is_default", _("Make it the default model"), true)}`;
}

function ProviderForm({ presets, close }) {
  const [preset, setPreset] = useState(presets[0]);
  const [access, setAccess] = useState({ base_url: presets[0].base_url, api_key: "" });
  const [choice, setChoice] = useState({ model: "", wire_format: "", replaces: "" });
  // Each answer holds only for what was asked, which may have been edited while it was on its way.
  const [listing, setListing] = useState(null);
  const [trial, setTrial] = useState(null);
  const listed = listing?.access === access && listing;
  const tried = listed && trial?.choice === choice && trial;
  const candidate = { ...access, ...choice, preset: preset?.id, replaces: Number(choice.replaces) || null };

  // The key is cleared, so that one provider's key is never sent to another by accident.
  function choosePreset({ target }) {
    const chosen = presets.find(({ id }) => id === target.value);
    setPreset(chosen);
    setAccess({ base_url: chosen?.base_url ?? "", api_key: "" });
  }

  async function list() {
    const answer = await api.post("/api/providers/test/", access);
    setListing({ ...answer, access });
    setChoice({ model: answer.models.length === 1 ? answer.models[0] : "", wire_format: "", replaces: "" });
  }

  async function tryModel() {
    setTrial({ ...(await api.post("/api/providers/try/", candidate)), choice });
  }

  async function save({ context_tokens, accepts_images, takes_tools, can_reason, is_default }) {
    const abilities = { accepts_images: !!accepts_images, takes_tools: !!takes_tools, can_reason: !!can_reason };
    const found = { ...tried.found, ...abilities, context_tokens: Number(context_tokens) || null };
    const stored = await api.post("/api/providers/", { ...candidate, found, is_default: !!is_default });
    await loadCatalog();
    await changeSettings({ model: stored.is_default ? "" : stored.name, assistant: null });
    close();
    toast(_("%(model)s is connected", { model: stored.name }));
  }

  const bind = (values, set) => (name) => ({ name, value: values[name], onInput: ({ target }) => set({ ...values, [name]: target.value.trim() }) });
  const [ofAccess, ofChoice] = [bind(access, setAccess), bind(choice, setChoice)];
  const [submit, onSubmit] = tried ? [_("Use this model"), save] : listed ? [_("Test this model"), tryModel] : [_("Test connection"), list];
  return html`<${Form} submit=${submit} onSubmit=${onSubmit} onCancel=${close}>
    <${Field} label=${_("Provider")} as="select" value=${preset?.id ?? ""} onChange=${choosePreset} autofocus>
      ${presets.map(({ id, label }) => html`<option value=${id}>${label}</option>`)}
      <option value="">${_("Another service")}</option>
    <//>
    <${Field} label=${_("Base URL")} type="url" required placeholder="https://example.com/v1" ...${ofAccess("base_url")} />
    <${Field} label=${_("API key")} type="password" autocomplete="new-password" required=${preset?.needs_key}
      hint=${_("Stored encrypted, and never shown again.")} ...${ofAccess("api_key")} />
    ${listed?.other_keys?.length > 0 && html`<${Field} label=${_("This address already has a key")} as="select" ...${ofChoice("replaces")}>
      <option value="">${_("Keep it, and add this one")}</option>
      ${listed.other_keys.map(({ id, name }) => html`<option value=${id}>${_("Replace the key of %(name)s", { name })}</option>`)}
    <//>`}
    ${listed && html`<${Field} label=${_("Model")} list="provider-models" required autocomplete="off"
        placeholder=${_("Choose or type a name")} hint=${listedText(listed.models.length)} ...${ofChoice("model")} />
      <datalist id="provider-models">${listed.models.map((name) => html`<option value=${name} />`)}</datalist>`}
    ${listed && access.base_url !== preset?.base_url && html`<${Field} label=${_("API format")} as="select" ...${ofChoice("wire_format")}>
      <option value="">${_("Default")}</option>
      ${Object.entries(WIRE_FORMATS).map(([id, label]) => html`<option value=${id}>${label}</option>`)}
    <//>`}
    ${tried && html`<${Findings} model=${choice.model} tried=${tried} />`}
  <//>`;
}

export default function ConnectProvider({ close }) {
  const presets = useLoad(() => api.get("/api/providers/presets/"));
  return html`<${Dialog} title=${_("Connect a provider")} close=${close}>
    <${Loaded} result=${presets}>${({ results }) => html`<${ProviderForm} presets=${results} close=${close} />`}<//>
  <//>`;
}
