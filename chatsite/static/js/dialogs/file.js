// A file that came with a message: what the model reads of it, and replacing or removing it.
import { ChatDocuments } from "../../knowledge/picker.js";
import { thread } from "../chat/thread.js";
import { Dialog } from "../lib/dialog.js";
import { html } from "../lib/view.js";

export default function File({ file, close }) {
  return html`<${Dialog} title=${file.name} kind="wide" close=${close}>
    <${ChatDocuments} conversation=${thread.state.id} only=${file.id} />
  <//>`;
}
