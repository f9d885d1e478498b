// The saved prompts that a "/" at the start of the message box brings up.
import { api } from "../lib/api.js";
import { Icon, isComposing } from "../lib/controls.js";
import { _ } from "../lib/i18n.js";
import { reporting } from "../lib/toast.js";
import { html, useLayoutEffect, useLoad, useRef, useState } from "../lib/view.js";
import { openLazily } from "./lazy.js";
import { focusComposer } from "./shortcuts.js";

export default function PromptList({ typed, onText }) {
  const prompts = useLoad(() => api.all("/api/prompts/"));
  const [{ at, isDismissed, after }, setChoice] = useState({});
  const list = useRef();
  const found = (prompts.data ?? []).filter(({ name }) => name.toLowerCase().includes(typed.toLowerCase()));
  const options = [...found.toSorted((a, b) => a.name.localeCompare(b.name)), ...(prompts.data && !typed ? [null] : [])];
  const isOpen = options.length > 0 && !(isDismissed && after === typed);
  const current = after === typed && at < options.length ? at : 0;

  const choose = reporting(async (prompt) => {
    const { filledIn } = await import("../dialogs/saved-prompts.js");
    const text = await (prompt ? filledIn(prompt) : openLazily("saved-prompts").then(prompts.reload));
    if (text) onText(text);
    focusComposer();
  });

  // Ahead of the message box, for which Enter means send.
  useLayoutEffect(() => {
    if (!isOpen) return undefined;
    const form = list.current.closest("form");
    const move = (step) => () => setChoice({ at: (current + step + options.length) % options.length, after: typed });
    const take = () => choose(options[current]);
    const actions = { ArrowDown: move(1), ArrowUp: move(-1), Enter: take, Escape: () => setChoice({ isDismissed: true, after: typed }) };
    function onKeyDown(event) {
      if (event.target.id !== "composer" || isComposing(event) || event.shiftKey || !actions[event.key]) return;
      event.preventDefault();
      event.stopPropagation();
      actions[event.key]();
    }
    list.current.children[current].scrollIntoView({ block: "nearest" });
    form.addEventListener("keydown", onKeyDown, true);
    return () => form.removeEventListener("keydown", onKeyDown, true);
  });

  return isOpen && html`<div ref=${list} class="prompt-list" role="listbox" tabindex="0" aria-label=${_("Saved prompts")}>
    ${options.map((prompt, index) => html`<div class="nav-item" role="option" aria-selected=${index === current} onClick=${() => choose(prompt)}>
      ${prompt
        ? html`<strong class="truncate">${prompt.name}</strong><span class="grow truncate muted">${prompt.text.slice(0, 200)}</span>
            ${!prompt.is_owner && html`<span class="badge">${prompt.owner}</span>`}`
        : html`<${Icon} name="sparkles" />${found.length ? _("Manage saved prompts") : _("Save your first prompt")}`}
    </div>`)}
  </div>`;
}
