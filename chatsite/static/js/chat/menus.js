// The menus of a conversation, of the list and of the account.
import { api, conversationUrl } from "../lib/api.js";
import { confirmDialog, promptDialog } from "../lib/dialog.js";
import { _, language, LANGUAGES } from "../lib/i18n.js";
import { chooseLanguage, currentTheme, setTheme } from "../lib/preferences.js";
import { signOut } from "../lib/storage.js";
import { boot } from "../lib/view.js";
import { changeChat, chats, deleteChat, selection, showList, titleOf } from "./conversations.js";
import { openLazily } from "./lazy.js";

const selectItem = (id) => ({ label: _("Select chats"), icon: "list-checks", run: () => selection.set({ ids: new Set(id ? [id] : []), last: id }) });

async function rename(chat) {
  const title = await promptDialog({ title: _("Rename chat"), label: _("Title"), value: chat.title, required: true, maxLength: 200 });
  if (title) await changeChat(chat.id, { title });
}

async function confirmDelete(chat) {
  const text = _("“%(title)s” and everything remembered from it will be deleted for good.", { title: titleOf(chat) });
  if (await confirmDialog({ title: _("Delete this chat?"), text })) await deleteChat(chat.id);
}

export function chatMenu(chat, isInSidebar = false) {
  const toggle = (name) => () => changeChat(chat.id, { [name]: !chat[name] });
  const download = (format) => () => api.download(`${conversationUrl(chat.id)}export/`, { as: format });
  const filing = [
    { label: _("Rename"), icon: "pencil", run: () => rename(chat) },
    { label: chat.pinned ? _("Unpin") : _("Pin"), icon: chat.pinned ? "pin-off" : "pin", run: toggle("pinned") },
    { label: _("Move to a project"), icon: "folder-input", run: () => openLazily("move", { ids: [chat.id], from: chat.project }) },
    { label: _("Tags"), icon: "tag", run: () => openLazily("tags", { chat }) },
    { label: chat.archived ? _("Unarchive") : _("Archive"), icon: "archive", run: toggle("archived") },
    { label: _("Memory and expiry"), icon: "clock", run: () => openLazily("retention", { chat }) },
    "-",
    { label: _("Share"), icon: "share", run: () => openLazily("share", { chat }) },
  ];
  return [
    isInSidebar && selectItem(chat.id),
    ...(chat.temporary ? [] : filing),
    { label: _("Download as Markdown"), icon: "download", run: download("markdown") },
    { label: _("Download as JSON"), hint: _("Text only, without images and files"), icon: "code", run: download("json") },
    "-",
    { label: _("Delete"), icon: "trash", danger: true, run: () => confirmDelete(chat) },
  ];
}

export async function filterMenu() {
  const { results: tags } = await api.get("/api/tags/");
  const { filter } = chats.state;
  const choice = (label, icon, chosen) => ({
    label,
    icon,
    checked: chosen.tag === filter.tag && chosen.archived === filter.archived,
    run: () => showList(chosen),
  });
  return [
    choice(_("All chats"), "message-circle", {}),
    choice(_("Archived"), "archive", { archived: true }),
    tags.length && { heading: _("Tags") },
    ...tags.map(({ name }) => choice(name, "tag", { tag: name })),
    "-",
    selectItem(),
  ];
}

export function accountMenu() {
  const theme = (name, label, icon) => ({ label, icon, checked: currentTheme() === name, run: () => setTheme(name) });
  const otherLanguages = Object.entries(LANGUAGES).filter(([code]) => code !== language);
  return [
    { label: _("Settings"), icon: "settings", href: "/settings" },
    boot.me.is_staff && { label: _("Admin"), icon: "shield", href: "/admin/" },
    { label: _("Saved prompts"), icon: "sparkles", run: () => openLazily("saved-prompts") },
    { label: _("Keyboard shortcuts"), icon: "keyboard", run: () => openLazily("shortcuts") },
    ...otherLanguages.map(([code, label]) => ({ label, icon: "languages", run: () => chooseLanguage(code) })),
    "-",
    theme("", _("System theme"), "monitor"),
    theme("light", _("Light"), "sun"),
    theme("dark", _("Dark"), "moon"),
    "-",
    { label: _("Sign out"), icon: "log-out", run: signOut },
  ];
}
