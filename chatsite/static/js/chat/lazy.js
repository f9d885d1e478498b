// What stays out of the first load, where each module costs a request.
import { openDialog } from "../lib/dialog.js";
import { reporting } from "../lib/toast.js";
import { h } from "../lib/view.js";
import { useLibrary } from "../markdown/embeds.js";

/** Opens one of js/dialogs/. */
export const openLazily = reporting(async (name, props) => {
  const { default: View } = await import(`../dialogs/${name}.js`);
  return openDialog(View, props);
});

/** Draws the default export of `module`, in this folder. Until that has loaded, it draws its children. */
export function Lazy({ module, children, ...props }) {
  const View = useLibrary(module, async () => (await import(`./${module}.js`)).default);
  return View ? h(View, props) : children;
}

const later = (module, name) => async (...values) => (await import(`./${module}.js`))[name](...values);

export const chatMenu = later("menus", "chatMenu");
export const accountMenu = later("menus", "accountMenu");
export const filterMenu = later("menus", "filterMenu");
export const addFiles = reporting(later("uploads", "addFiles"));
export const removeDocument = later("uploads", "removeDocument");
export const tellRemembered = later("remembered", "tellRemembered");
export const toolChoices = later("tool-menu", "toolChoices");

// Ahead of the first click, so that menus open at once, and also without a connection.
addEventListener("pointerover", () => import("./menus.js").catch(() => {}), { once: true });
