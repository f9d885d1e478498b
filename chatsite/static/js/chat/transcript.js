import { Icon, IconButton, Spinner } from "../lib/controls.js";
import { _ } from "../lib/i18n.js";
import { html } from "../lib/view.js";
import { Lazy } from "./lazy.js";
import { Message, UserText } from "./message.js";
import { outbox } from "./outbox.js";
import { useScrolling } from "./scrolling.js";
import { connection } from "./socket.js";
import { isRunning, showLatest, thread } from "./thread.js";

function Unsent({ draft }) {
  const isOnline = connection.use((state) => state.status === "open");
  return html`<div class="message user unsent">
    <${UserText} text=${draft.text} images=${draft.images} documents=${draft.documents} />
    <div class="actions muted small">${!isOnline && html`<${Icon} name="clock" />${_("Will be sent when the connection is back")}`}</div>
  </div>`;
}

export function Transcript() {
  const { id, messages, hasOlder, hasNewer, following, target, editing, loading } = thread.use();
  const unsent = outbox.use().entries.filter(({ frame }) => frame.conversation === id && !frame.replaces);
  const firstRunning = messages.find(isRunning);
  const more = html`<div class="empty"><${Spinner} /></div>`;
  // Keyed by parent: the versions of one message share an element, so focus and scroll survive a switch of branch.
  const rows = messages.map(
    (message, index) => html`<${Message} key=${message.parent ?? 0} message=${message}
      last=${!hasNewer && index === messages.length - 1} queued=${message.status === "pending" && message !== firstRunning}
      found=${target?.seq === message.seq_id} editing=${editing === message.seq_id} />`,
  );
  const last = !hasNewer && messages.at(-1);
  if (last?.role === "assistant" && Array.isArray(last.metadata.compared)) {
    rows.push(html`<${Lazy} key="compared-${last.parent}" module="comparison" message=${last}>${rows.pop()}<//>`);
  }
  return html`<div class="transcript">
    <section class="scroller" tabindex="0" aria-label=${_("Conversation")} ...${useScrolling(target)}>
      <div class="messages">
        ${(hasOlder || loading) && more}
        ${rows}
        ${hasNewer ? more : unsent.map(({ frame, draft }) => html`<${Unsent} key=${frame.client_id} draft=${draft} />`)}
      </div>
    </section>
    ${(!following || hasNewer) && html`<${IconButton} class="to-latest" icon="arrow-down" label=${_("Go to the latest")} onClick=${showLatest} />`}
  </div>`;
}
