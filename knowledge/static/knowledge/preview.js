// A document as the model reads it, and the choice of a text file's encoding.
import { api } from "../js/lib/api.js";
import { Empty, ErrorNotice, Field, Loaded, Spinner } from "../js/lib/controls.js";
import { Dialog } from "../js/lib/dialog.js";
import { _, language } from "../js/lib/i18n.js";
import { reporting } from "../js/lib/toast.js";
import { html, useEffect, useLoad, useState } from "../js/lib/view.js";
import { isUnread, POLL_MS } from "./documents.js";

const encodings = () => ({
  "utf-8": "Unicode", "utf-16le": "Unicode", "utf-16be": "Unicode",
  gb18030: _("Simplified Chinese"), big5: _("Traditional Chinese"),
  shift_jis: _("Japanese"), "euc-jp": _("Japanese"), "euc-kr": _("Korean"),
  "windows-1252": _("Western European"), "windows-1250": _("Central European"), "windows-1257": _("Baltic"),
  "windows-1251": _("Cyrillic"), "koi8-u": _("Cyrillic"), "windows-1253": _("Greek"), "windows-1254": _("Turkish"),
  "windows-1255": _("Hebrew"), "windows-1256": _("Arabic"),
});

function Encoding({ value, editable, onChange }) {
  const choices = Object.entries({ [value]: "", ...encodings() });
  return html`<${Field} as="select" label=${_("Encoding")} value=${value} disabled=${!editable}
    hint=${editable && _("If the text looks garbled, choose another.")} onChange=${({ target }) => onChange(target.value)}>
    ${choices.map(([name, script]) => html`<option value=${name}>${script ? `${script} (${name.toUpperCase()})` : name.toUpperCase()}</option>`)}
  <//>`;
}

function Passages({ url }) {
  const [goesOn, setGoesOn] = useState(false);
  return html`<${Loaded} result=${useLoad(() => api.get(url))}>${({ results, next }) => html`
    ${results.map(({ id, text, location }, index) => html`<div key=${id}>
      ${location !== results[index - 1]?.location && html`<small class="muted">${location}</small>`}
      <pre>${text}</pre>
    </div>`)}
    ${next && (goesOn ? html`<${Passages} url=${next} />` : html`<button class="button" onClick=${() => setGoesOn(true)}>${_("Show more")}</button>`)}`}<//>`;
}

export function DocumentText({ url, document: opened, editable }) {
  const [document, setDocument] = useState(opened);
  const { failure, error, warning, encoding, tokens } = document;
  useEffect(() => {
    const timer = isUnread(document) && setTimeout(reporting(() => api.get(url).then(setDocument)), POLL_MS / 2);
    return () => clearTimeout(timer);
  }, [document]);
  const choose = reporting((chosen) => api.patch(url, { encoding: chosen }).then(setDocument));
  return html`${(encoding || failure === "not_text") && html`<${Encoding} value=${encoding} editable=${editable} onChange=${choose} />`}
    <${ErrorNotice} error=${error && { message: error }} />
    ${isUnread(document) ? html`<${Empty} icon="file-text"><${Spinner} /><//>` : !error && html`
      <p class="muted small">${_("This is what the model reads: about %(tokens)s tokens.", { tokens: tokens.toLocaleString(language) })}</p>
      ${warning && html`<p class="notice plain-text">${warning}</p>`}
      <div><${Passages} url="${url}text/" /></div>`}`;
}

export function Preview({ close, ...props }) {
  return html`<${Dialog} title=${props.document.name} close=${close} kind="side preview"><${DocumentText} ...${props} /><//>`;
}
