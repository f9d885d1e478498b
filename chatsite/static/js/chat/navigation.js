// The address bar and the sidebar's visibility. Links between chats change the view without loading a page.
import { chatPath } from "../lib/api.js";
import { _ } from "../lib/i18n.js";
import { browserStorage } from "../lib/storage.js";
import { toast } from "../lib/toast.js";
import { createStore } from "../lib/view.js";
import { draftKey, readDraft } from "./drafts.js";
import { projects } from "./projects.js";
import { onFrame } from "./socket.js";
import { newId, openThread, resetThread, thread } from "./thread.js";

const narrowScreen = matchMedia("(max-width: 800px)");

const usualLayout = () => ({
  narrow: narrowScreen.matches,
  sidebar: !narrowScreen.matches && !browserStorage.read("sidebar-hidden"),
});

/** `panel` is what stands beside the chat, if anything does. */
export const layout = createStore({ ...usualLayout(), panel: null });
narrowScreen.onchange = () => layout.set(usualLayout());

export function toggleSidebar() {
  const { sidebar, narrow } = layout.state;
  layout.set({ sidebar: !sidebar });
  if (!narrow) browserStorage.write("sidebar-hidden", sidebar);
}

export function showAddress(given) {
  layout.set({ panel: null });
  const query = new URLSearchParams(location.search);
  const id = location.pathname.match(/^\/c\/([^/]+)/)?.[1];
  if (id) return openThread(decodeURIComponent(id), Number(query.get("m")) || null, given);
  const project = Number(location.pathname.match(/^\/p\/(\d+)/)?.[1]) || undefined;
  const { model, assistant } = projects.state.items.find((each) => each.id === project) ?? {};
  const choice = model || assistant ? { model, assistant } : browserStorage.read("choice");
  const temporary = query.has("temporary");
  const drafted = readDraft(draftKey({ blank: true, settings: { project, temporary } })).settings;
  const settings = { ...choice, ...drafted, project, temporary };
  resetThread({ id: newId(), blank: true, settings });
}

export function navigate(path) {
  if (path !== location.pathname + location.search) history.pushState(null, "", path);
  if (layout.state.narrow) layout.set({ sidebar: false });
  showAddress();
}

/** Gives a new chat its own address, once the server has stored it. */
export const adoptAddress = () => history.replaceState(null, "", chatPath(thread.state.id));

export function leaveDeleted(id) {
  if (id !== thread.state.id) return;
  history.replaceState(null, "", "/");
  showAddress();
  toast(_("Chat deleted"));
}

onFrame("conversation_deleted", ({ conversation }) => leaveDeleted(conversation));
addEventListener("popstate", () => showAddress());

document.addEventListener("click", (event) => {
  const path = event.target.closest("a")?.getAttribute("href");
  if (!/^\/($|[cp]\/|\?)/.test(path) || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  navigate(path);
});
