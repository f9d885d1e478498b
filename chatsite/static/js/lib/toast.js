// One brief message at a time. It is a popover so that it shows above an open dialog.
let current;

/** An `action` is `{label, run}`, shown as a button. */
export function toast(text, { danger = false, action } = {}) {
  current?.remove();
  const element = document.createElement("div");
  Object.assign(element, { className: danger ? "toast danger" : "toast", popover: "manual", role: "alert" });
  element.textContent = text;
  if (action) {
    const onclick = reporting(action.run);
    element.append(" ", Object.assign(document.createElement("button"), { className: "link", textContent: action.label, onclick }));
  }
  document.body.append(element);
  element.showPopover();
  current = element;
  setTimeout(() => element.remove(), danger || action ? 8000 : 3000);
}

export function toastError(error) {
  toast(error.message, { danger: true });
}

/** Wraps an event handler so that its failure is shown to the user. */
export function reporting(action) {
  return async (...values) => {
    try {
      return await action(...values);
    } catch (error) {
      toastError(error);
    }
  };
}
