// Getting files from the user: chosen in the system's dialog, or dropped anywhere on the page.
import { Icon } from "./controls.js";
import { _ } from "./i18n.js";
import { toast } from "./toast.js";
import { html, useLayoutEffect, useState } from "./view.js";

const DRAG_EVENTS = ["dragover", "dragleave", "drop"];

const carriesFiles = (event) => event.dataTransfer.types.includes("Files");

// Even where nothing takes it, a dropped file must not replace the page.
DRAG_EVENTS.forEach((type) => addEventListener(type, (event) => carriesFiles(event) && event.preventDefault()));

/** Each folder as a zip. The items can be read only while their event lasts. */
async function droppedFiles({ items }) {
  const dropped = [...items].filter(({ kind }) => kind === "file").map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
  const zip = (folder) => import("./folders.js").then(({ zipOf }) => zipOf(folder)).catch(({ message }) => void toast(message, { danger: true }));
  return (await Promise.all(dropped.map(([entry, file]) => (entry?.isDirectory ? zip(entry) : file)))).filter(Boolean);
}

/** Gives `onFiles` what is dropped, and returns whether files are over the page now. */
export function useFileDrop(onFiles) {
  const [hovering, setHovering] = useState(false);
  useLayoutEffect(() => {
    function handle(event) {
      // Leaving one element for another is not leaving the page.
      if (!carriesFiles(event) || (event.type === "dragleave" && event.relatedTarget)) return;
      setHovering(event.type === "dragover");
      if (event.type === "drop") droppedFiles(event.dataTransfer).then(onFiles);
    }
    DRAG_EVENTS.forEach((type) => addEventListener(type, handle));
    return () => DRAG_EVENTS.forEach((type) => removeEventListener(type, handle));
  }, [onFiles]);
  return hovering;
}

export function DropZone({ title, hint, accept, onFiles }) {
  function choose({ target }) {
    onFiles([...target.files]);
    target.value = "";
  }
  return html`<label class="dropzone ${useFileDrop(onFiles) ? "active" : ""}">
    <${Icon} name="upload" /><strong>${title}</strong><span class="small">${hint}</span>
    <input type="file" class="visually-hidden" multiple accept=${accept} onChange=${choose} />
  </label>`;
}

/** Resolves to the files chosen, and never if the user cancels. `attributes` are those of a file input. */
export function chooseFiles(attributes) {
  return new Promise((resolve) => {
    const input = Object.assign(document.createElement("input"), { type: "file", ...attributes });
    input.onchange = () => resolve([...input.files]);
    input.click();
  });
}
