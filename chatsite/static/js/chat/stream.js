// Adds streamed text to running replies. However fast it comes, the page is drawn once a frame.
import { onFrame } from "./socket.js";
import { isRunning, refreshThread, thread, updateMessage } from "./thread.js";

const codePoints = (text) => text.length - (text.match(/[\ud800-\udbff][\udc00-\udfff]/g)?.length ?? 0);

let drawing = false;

function draw() {
  drawing = false;
  thread.set({});
}

function addText(field, { conversation, seq_id: seq, offset, text }) {
  const list = thread.state.compared.some((message) => message.seq_id === seq) ? "compared" : "messages";
  const { id, [list]: messages } = thread.state;
  const index = conversation === id ? messages.findLastIndex((message) => message.seq_id === seq) : -1;
  const reply = messages[index];
  if (!reply || !isRunning(reply)) return;
  const held = reply[field] ?? "";
  const heldLength = codePoints(held);
  if (offset > heldLength) return refreshThread();
  const kept = offset === heldLength ? held : [...held].slice(0, offset).join("");
  // Changed without telling the views, which hear of it at the next frame.
  thread.state[list] = messages.with(index, { ...reply, status: "streaming", [field]: kept + text });
  if (!drawing) requestAnimationFrame(draw);
  drawing = true;
}

onFrame("delta", (frame) => addText("content", frame));
onFrame("reasoning", (frame) => addText("reasoning", frame));
onFrame("reading", ({ conversation, seq_id: seq, documents }) => {
  const reply = thread.state.messages.find((message) => message.seq_id === seq && message.conversation === conversation);
  if (reply && isRunning(reply)) updateMessage({ ...reply, reading: documents });
});
onFrame("step", ({ conversation, seq_id: seq, step }) => {
  const reply = thread.state.messages.find((message) => message.seq_id === seq && message.conversation === conversation);
  const steps = reply && [...reply.steps.filter(({ id }) => id !== step.id), step].sort((a, b) => a.id - b.id);
  if (reply && isRunning(reply)) updateMessage({ ...reply, steps });
});
