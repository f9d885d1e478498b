// What can be done with the selected chats.
import { IconButton, Spinner } from "../lib/controls.js";
import { confirmDialog } from "../lib/dialog.js";
import { _, ngettext } from "../lib/i18n.js";
import { MenuButton } from "../lib/menu.js";
import { reporting } from "../lib/toast.js";
import { html, useState } from "../lib/view.js";
import { changeChat, chats, deleteChat, listedChats, loadMore, selection } from "./conversations.js";
import { openLazily } from "./lazy.js";

const stopSelecting = () => selection.set({ ids: null });

/** A failure, or leaving the selection, ends the run. What is not done yet stays selected. */
async function withEach(act) {
  for (const id of selection.state.ids) {
    if (!selection.state.ids?.has(id)) continue;
    // One that was deleted elsewhere needs nothing done.
    await act(id).catch((error) => error.status === 404 || Promise.reject(error));
    const { ids } = selection.state;
    if (ids) selection.set({ ids: new Set([...ids].filter((other) => other !== id)) });
  }
  stopSelecting();
}

const changeAll = (changes) => withEach((id) => changeChat(id, changes));

async function deleteAll() {
  const title = ngettext("Delete %(count)s chat?", "Delete %(count)s chats?", selection.state.ids.size);
  if (await confirmDialog({ title, text: _("Everything remembered from them will be deleted too, for good.") })) await withEach(deleteChat);
}

const moveAll = async () => (await openLazily("move", { ids: [...selection.state.ids] })) && stopSelecting();

async function selectAll() {
  for (let next; chats.state.next && chats.state.next !== next; await loadMore()) ({ next } = chats.state);
  if (selection.state.ids) selection.set({ ids: new Set(listedChats(chats.state).map(({ id }) => id)) });
}

export default function SelectionBar() {
  const { size } = selection.use().ids ?? {};
  const { archived } = chats.use((state) => state.filter);
  const [busy, setBusy] = useState(false);
  const run = (action) => reporting(() => (setBusy(true), action().finally(() => setBusy(false))));
  const more = () => [
    { label: _("Select all"), icon: "list-checks", run: run(selectAll) },
    size && { label: _("Move to a project"), icon: "folder-input", run: moveAll },
  ];
  return html`<div class="list-filter selection-bar">
    <${IconButton} icon="x" label=${_("Stop selecting")} onClick=${stopSelecting} />
    <span class="grow truncate" role="status">${_("%(count)s selected", { count: size })}</span>
    ${busy && html`<${Spinner} />`}
    <${IconButton} icon="archive" label=${archived ? _("Unarchive") : _("Archive")} disabled=${busy || !size}
      onClick=${run(() => changeAll({ archived: !archived }))} />
    <${IconButton} icon="trash" label=${_("Delete")} disabled=${busy || !size} onClick=${run(deleteAll)} />
    <${MenuButton} label=${_("More actions")} disabled=${busy} items=${more} />
  </div>`;
}
