// Keeps the view still while messages come and go around it, or at the bottom while the user is there.
import { useLayoutEffect, useMemo, useRef } from "../lib/view.js";
import { isReplying, loadNewer, loadOlder, thread } from "./thread.js";

const AT_BOTTOM_PX = 32;
const LOAD_WITHIN_PX = 1200;

function createScroller(ref) {
  let anchor = null;
  let lastTop = 0;
  const gapBelow = () => ref.current.scrollHeight - ref.current.scrollTop - ref.current.clientHeight;

  function noteWhereWeAre() {
    const view = ref.current;
    lastTop = view.scrollTop;
    const first = () => [...view.querySelectorAll(".message")].find((each) => each.offsetTop + each.offsetHeight > lastTop);
    const { held } = thread.state;
    // A version is read from its top. Where that is out of sight, its arrows stay under the pointer.
    const message = held?.isConnected && held.closest(".message");
    const element = message ? (message.offsetTop >= lastTop ? message : held) : first();
    anchor = element && { element, top: element.offsetTop };
    if (lastTop < LOAD_WITHIN_PX) loadOlder();
    if (gapBelow() < LOAD_WITHIN_PX) loadNewer();
  }

  function onScroll() {
    const { following, hasNewer } = thread.state;
    const moved = ref.current.scrollTop - lastTop;
    if (thread.state.held && (Math.abs(moved) > 1 || isReplying(thread.state))) thread.set({ held: null });
    // Content that shrinks also moves the view up, but leaves no gap below.
    if (following && moved < 0 && gapBelow() > 2) thread.set({ following: false });
    if (!following && moved > 0 && !hasNewer && gapBelow() < AT_BOTTOM_PX) thread.set({ following: true });
  }

  return {
    onScroll() {
      onScroll();
      noteWhereWeAre();
    },
    settle() {
      const view = ref.current;
      if (!view) return;
      // The user may have scrolled since the last frame, before its event has reached us.
      const shift = anchor?.element.isConnected ? anchor.element.offsetTop - anchor.top : 0;
      if (!shift) onScroll();
      const { following, hasNewer, held } = thread.state;
      if (!following && !hasNewer && !held && gapBelow() < 2 && !shift) thread.set({ following: true });
      // Room is kept below a branch that is shorter than the one before, or the view would be pulled up to its end.
      const { style } = view.firstElementChild;
      if (held) style.minHeight = `${lastTop + shift + view.clientHeight}px`;
      else if (thread.state.following) style.minHeight = "";
      if (thread.state.following) view.scrollTop = view.scrollHeight;
      else if (held) view.scrollTop = lastTop + shift;
      else if (shift) view.scrollTop = (gapBelow() < 2 ? lastTop : view.scrollTop) + shift;
      noteWhereWeAre();
    },
    reveal(seq) {
      const element = ref.current.querySelector(`[data-seq="${seq}"]`);
      const spot = element && (thread.state.findWords?.(element) ?? element);
      const top = (box) => box.getBoundingClientRect().top;
      if (spot) ref.current.scrollTop += top(spot) - top(ref.current) - ref.current.clientHeight / 4;
      noteWhereWeAre();
    },
  };
}

/** Returns the props of the scrolling element, whose only child holds the messages. */
export function useScrolling(target) {
  const ref = useRef();
  const scroller = useMemo(() => createScroller(ref), []);
  useLayoutEffect(() => void (target && scroller.reveal(target.seq)), [target]);
  useLayoutEffect(scroller.settle);
  useLayoutEffect(() => {
    // Images, formulas and the growing composer change sizes without a render here.
    const watcher = new ResizeObserver(scroller.settle);
    watcher.observe(ref.current);
    watcher.observe(ref.current.firstElementChild);
    return () => watcher.disconnect();
  }, []);
  return { ref, onScroll: scroller.onScroll };
}
