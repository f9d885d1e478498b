// Getting files from the user: chosen in the system's dialog, or dropped anywhere on the page.
import { Icon } from "./controls.js";
import { _ } from "./i18n.js";
import { toast } from "./toast.js";
import { html, useLayoutEffect, useState } from "./view.js";

const DRAG_EVENTS = ["dragover", "dragleave", "drop"];

const carriesFiles = (event) => event.dataTransfer.types.includes("Files");

// Even where nothing takes it, a dropped file must not replace the page.
DRAG_EVENTS.forEach((type) => addEventListener(type, (event) => carriesFiles(event) && event.preventDefault()));

/** A folder arrives as a file that cannot be read, and its upload would look like a lost connection. */
function withoutFolders({ items }) {
  const dropped = [...items].filter(({ kind }) => kind === "file");
  const files = dropped.filter((item) => !item.webkitGetAsEntry()?.isDirectory);
  if (files.length < dropped.length) toast(_("A folder cannot be added. Open it and drop its files."), { danger: true });
  return files.map((item) => item.getAsFile());
}

/** Gives `onFiles` what is dropped, and returns whether files are over the page now. */
export function useFileDrop(onFiles) {
  const [hovering, setHovering] = useState(false);
  useLayoutEffect(() => {
    function handle(event) {
      // Leaving one element for another is not leaving the page.
      if (!carriesFiles(event) || (event.type === "dragleave" && event.relatedTarget)) return;
      setHovering(event.type === "dragover");
      if (event.type === "drop") onFiles(withoutFolders(event.dataTransfer));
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
