// The notice that a "remember…" has been saved: where it holds, and the button that changes that.
import { api } from "../lib/api.js";
import { _ } from "../lib/i18n.js";
import { toast } from "../lib/toast.js";

export function tellRemembered(chat, facts) {
  const isLocal = facts.some(({ conversation }) => conversation);
  async function run() {
    const changed = [];
    for (const { id } of facts) changed.push(await api.patch(`/api/memory/facts/${id}/`, { conversation: isLocal ? null : chat }));
    tellRemembered(chat, changed);
  }
  const [text, label] = isLocal
    ? [_("Remembered for this chat only"), _("Use in all chats")]
    : [_("Remembered for all chats"), _("This chat only")];
  toast(text, { action: { label, run } });
}
