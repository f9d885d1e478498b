// Several models' replies to one question, side by side until one is kept. They are ordinary versions of the reply.
import { api } from "../lib/api.js";
import { CopyButton, Icon, Spinner } from "../lib/controls.js";
import { _ } from "../lib/i18n.js";
import { reporting, toastError } from "../lib/toast.js";
import { html, useEffect } from "../lib/view.js";
import { Reply } from "./message.js";
import { catalog } from "./models.js";
import { connection } from "./socket.js";
import { isRunning, messageUrl, refreshThread, thread } from "./thread.js";

const keep = reporting(async (kept, versions) => {
  await api.post(`${messageUrl(kept)}select/`);
  await refreshThread();
  await Promise.all(versions.map((version) => api.patch(messageUrl(version), { metadata: { compared: null } })));
  thread.set({ compared: [] });
  await refreshThread();
});

/** The socket brings the versions that still run. The others are read here, also after a time offline. */
function useVersions(shown) {
  const compared = thread.use((state) => state.compared);
  const { status } = connection.use();
  const seqs = [...new Set([...shown.metadata.compared, shown.seq_id])].filter((seq) => shown.siblings.includes(seq) || seq > shown.siblings.at(-1));
  useEffect(() => {
    async function read(seq) {
      const message = await api.get(messageUrl({ ...shown, seq_id: seq }));
      const held = thread.state.compared;
      const isStale = isRunning(message) && held.some(({ seq_id }) => seq_id === seq);
      if (thread.state.id === shown.conversation && !isStale) thread.set({ compared: [...held.filter(({ seq_id }) => seq_id !== seq), message] });
    }
    const others = seqs.filter((seq) => seq !== shown.seq_id && shown.siblings.includes(seq));
    if (status !== "reconnecting") Promise.all(others.map(read)).catch(toastError);
  }, [shown.seq_id, status === "reconnecting"]);
  const versions = seqs.map((seq) => [shown, ...compared].find(({ seq_id }) => seq_id === seq));
  return versions.filter((version, index) => version || shown.siblings.includes(seqs[index]));
}

function Column({ message, onKeep }) {
  const label = catalog.use().models.find(({ name }) => name === message.model)?.label ?? message.model;
  return html`<article class="message assistant" data-seq=${message.seq_id} aria-label=${label} aria-busy=${isRunning(message)}>
    <header class="row">
      <strong class="grow truncate">${label}</strong>
      ${message.content && html`<${CopyButton} text=${message.content} />`}
      <button class="button small" disabled=${!onKeep} onClick=${onKeep}><${Icon} name="check" />${_("Keep")}</button>
    </header>
    <${Reply} message=${message} />
  </article>`;
}

export default function Comparison({ message }) {
  const versions = useVersions(message);
  const ready = versions.every((version) => version && !isRunning(version));
  return html`<div class="comparison" role="group" aria-label=${_("Compare models")}>
    ${versions.map((version) => (version ? html`<${Column} key=${version.seq_id} message=${version} onKeep=${ready ? () => keep(version, versions) : undefined} />` : html`<${Spinner} />`))}
  </div>`;
}
