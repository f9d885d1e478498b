// Keys that work anywhere in the chat page.
import { isComposing } from "../lib/controls.js";
import { _ } from "../lib/i18n.js";
import { reporting } from "../lib/toast.js";
import { openLazily } from "./lazy.js";
import { navigate, toggleSidebar } from "./navigation.js";
import { command } from "./socket.js";
import { isReplying, thread } from "./thread.js";

const isApple = /Mac|iPhone|iPad/.test(navigator.platform);

export const MODIFIER = isApple ? "⌘" : "Ctrl";

export const focusComposer = () => document.getElementById("composer")?.focus();

export const stopReply = reporting(() => command({ type: "stop", conversation: thread.state.id }));

// Wherever the focus is, unless the key closes something.
document.addEventListener("keydown", (event) => {
  const isFree = !event.defaultPrevented && !event.shiftKey && !isComposing(event) && !document.querySelector("dialog[open], .menu:popover-open");
  if (event.key === "Escape" && isFree && !event.repeat && isReplying(thread.state)) stopReply();
});

export const SHORTCUTS = [
  { keys: [MODIFIER, "K"], label: _("Search"), run: () => openLazily("search") },
  { keys: [MODIFIER, "Shift", "O"], label: _("New chat"), run: () => navigate("/") },
  { keys: [MODIFIER, "Shift", "S"], label: _("Show or hide the sidebar"), run: toggleSidebar },
  { keys: [MODIFIER, "/"], label: _("Keyboard shortcuts"), run: () => openLazily("shortcuts") },
  { keys: ["Shift", "Esc"], label: _("Go to the message box"), run: focusComposer },
];

// Typing with no field in focus goes to the message box. Space is left to scroll and to press buttons.
document.addEventListener("keydown", ({ key, ctrlKey, metaKey, altKey, target }) => {
  if (/^\S$/u.test(key) && !ctrlKey && !metaKey && !altKey && !target.closest("input, textarea, select, .menu")) focusComposer();
});

document.addEventListener("keydown", (event) => {
  const key = event.key === "Escape" ? "Esc" : event.key?.toUpperCase();
  // Some keyboard layouts need Shift to type a slash.
  const pressed = [(isApple ? event.metaKey : event.ctrlKey) && MODIFIER, event.shiftKey && key !== "/" && "Shift", key];
  const shortcut = SHORTCUTS.find(({ keys }) => keys.join() === pressed.filter(Boolean).join());
  if (!shortcut || event.altKey) return;
  event.preventDefault();
  if (!event.repeat && !document.querySelector("dialog[open]")) shortcut.run();
});
