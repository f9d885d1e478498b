import { useRef, useState } from "./view.js";

const PAUSE_MS = 120;

/** Returns what was typed in a search box, once typing pauses, and the box's props. Pinyin that is still being spelt does not count. */
export function useQuery() {
  const [query, setQuery] = useState("");
  const pause = useRef();
  function onInput({ target, isComposing }) {
    clearTimeout(pause.current);
    if (!isComposing) pause.current = setTimeout(() => setQuery(target.value.trim()), PAUSE_MS);
  }
  return [query, { onInput, oncompositionend: onInput }];
}
