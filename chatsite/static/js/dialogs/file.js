// A file that came with a message: what the model reads of it, and replacing or removing it.
import { ChatFile } from "../../knowledge/picker.js";
import { thread } from "../chat/thread.js";
import { html } from "../lib/view.js";

export default function File({ file, close }) {
  return html`<${ChatFile} conversation=${thread.state.id} file=${file} close=${close} />`;
}
