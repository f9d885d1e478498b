// Choosing many chats in the sidebar. What is done with them is in selection-bar.js, which loads at first use.
import { reporting } from "../lib/toast.js";
import { createStore } from "../lib/view.js";

/** `ids` is a Set, or null while nothing is being selected. */
export const selection = createStore({ ids: null, last: null, Bar: null });

export const startSelecting = reporting(async (id) => {
  const { SelectionBar } = await import("./selection-bar.js");
  selection.set({ ids: new Set(id ? [id] : []), last: id, Bar: SelectionBar });
});

export const stopSelecting = () => selection.set({ ids: null });

/** With Shift, also the rows between this one and the one clicked before. */
export function toggleSelected(id, { shiftKey, target }) {
  const { ids, last } = selection.state;
  const shown = [...target.closest(".sidebar").querySelectorAll("[data-chat]")].map((row) => row.dataset.chat);
  const ends = [shown.indexOf(id), shown.indexOf(shiftKey && shown.includes(last) ? last : id)];
  const changed = new Set(ids);
  for (const each of shown.slice(Math.min(...ends), Math.max(...ends) + 1)) changed[ids.has(id) ? "delete" : "add"](each);
  selection.set({ ids: changed, last: id });
}
