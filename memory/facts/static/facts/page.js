// The Memory page: the list of facts or their graph, and the account's switch.
import { api } from "../js/lib/api.js";
import { Icon } from "../js/lib/controls.js";
import { openDialog } from "../js/lib/dialog.js";
import { _, ngettext } from "../js/lib/i18n.js";
import { ProjectFilter } from "../js/lib/project-filter.js";
import { reporting } from "../js/lib/toast.js";
import { boot, html, render, useLoad, useState } from "../js/lib/view.js";
import { FactForm } from "./form.js";
import { GraphView } from "./graph.js";
import { FactList } from "./list.js";
import { changed, place, useProjectFilter } from "./store.js";
import { ForgetTopic } from "./topic.js";

function Switch() {
  const [enabled, setEnabled] = useState(boot.me.memory_enabled);
  const toggle = reporting(async () => {
    setEnabled((await api.patch("/api/auth/me/", { memory_enabled: !enabled })).memory_enabled);
  });
  const whenOn = boot.distils
    ? _("Facts are learned as you chat. Say “remember that…” to add one at once.")
    : _("Say “remember that…” in any chat to add a fact. With a model provider, facts are also learned as you chat.");
  return html`<div class="notice ${enabled ? "memory" : ""}">
    <${Icon} name="brain" />
    <span class="grow">${enabled ? whenOn : _("Memory is off. Nothing new is learned, and these facts are not used.")}</span>
    <button class="button small" onClick=${toggle}>${enabled ? _("Turn memory off") : _("Turn memory on")}</button>
  </div>`;
}

function Backlog() {
  const { data } = useLoad(() => api.get("/api/memory/distil/"));
  if (!data?.available || !data.messages) return null;
  const imported = data.messages - data.skipped;
  return html`<p class=${data.skipped ? "notice" : "muted small"}><span>
    ${data.skipped > 0 && ngettext("Nothing was learned from %(count)s message, because the model gave no usable answer.", "Nothing was learned from %(count)s messages, because the model gave no usable answer.", data.skipped)}${" "}
    ${imported > 0 && ngettext("%(count)s imported message has not been read for facts.", "%(count)s imported messages have not been read for facts.", imported)}${" "}
    <a href="/transfer">${data.running ? _("See the progress") : data.skipped ? _("Try again") : _("See what that would cost")}</a>
  </span></p>`;
}

function filterBy(project) {
  history.replaceState(null, "", `/memory${project && `?project=${project}`}${location.hash}`);
  place.set({ project });
}

function Page({ showsGraph }) {
  const project = useProjectFilter();
  const add = async () => (await openDialog(FactForm, { project: Number(project) || null })) && changed();
  return html`<${Switch} />
    <div class="row wrap facts-bar">
      <nav class="tabs" aria-label=${_("Views")}>
        <a href="#facts" aria-current=${showsGraph ? undefined : "page"}>${_("Facts")}</a>
        <a href="#graph" aria-current=${showsGraph ? "page" : undefined}>${_("Graph")}</a>
      </nav>
      <${ProjectFilter} projects=${boot.projects} value=${project} onChange=${filterBy} />
      <button class="button" onClick=${() => openDialog(ForgetTopic)}>${_("Forget a topic")}</button>
      <button class="button primary" onClick=${add}><${Icon} name="plus" />${_("Add a fact")}</button>
    </div>
    <${Backlog} />
    <${showsGraph ? GraphView : FactList} />`;
}

const show = () => render(html`<${Page} showsGraph=${location.hash === "#graph"} />`, document.getElementById("app"));
addEventListener("hashchange", show);
// Facts are learned while the user is in another tab.
document.addEventListener("visibilitychange", () => document.hidden || changed());
show();
