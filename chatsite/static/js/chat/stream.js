// Adds streamed text to running replies. However fast it comes, the page is drawn once a frame.
import { onFrame } from "./socket.js";
import { findShown, isRunning, refreshThread, thread, updateMessage } from "./thread.js";

const codePoints = (text) => text.length - (text.match(/[\ud800-\udbff][\udc00-\udfff]/g)?.length ?? 0);

let drawing = false;

function draw() {
  drawing = false;
  thread.set({});
}

function addText(field, frame) {
  const { offset, text } = frame;
  const { list, index, shown: reply } = findShown(frame);
  if (!reply || !isRunning(reply)) return;
  const held = reply[field] ?? "";
  const heldLength = codePoints(held);
  if (offset > heldLength) return refreshThread();
  const kept = offset === heldLength ? held : [...held].slice(0, offset).join("");
  // Changed without telling the views, which hear of it at the next frame.
  thread.state[list] = thread.state[list].with(index, { ...reply, status: "streaming", [field]: kept + text });
  if (!drawing) requestAnimationFrame(draw);
  drawing = true;
}

onFrame("delta", (frame) => addText("content", frame));
onFrame("reasoning", (frame) => addText("reasoning", frame));

function changeRunning(frame, changes) {
  const { shown: reply } = findShown(frame);
  if (reply && isRunning(reply)) updateMessage({ ...reply, ...changes(reply) });
}

onFrame("reading", (frame) => changeRunning(frame, () => ({ reading: frame.documents })));
onFrame("step", ({ step, ...frame }) =>
  changeRunning(frame, ({ steps }) => ({ steps: [...steps.filter(({ id }) => id !== step.id), step].sort((a, b) => a.id - b.id) })),
);
