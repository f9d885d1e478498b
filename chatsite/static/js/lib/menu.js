// A menu beside a button, on the browser's own popover, which closes on Escape or a click elsewhere.
import { Icon, IconButton } from "./controls.js";
import { reporting } from "./toast.js";
import { h, html, render } from "./view.js";

const MARGIN = 8;

function Item({ item, close }) {
  if (item === "-") return html`<hr />`;
  if (item.heading) return html`<div class="menu-heading" role="presentation">${item.heading}</div>`;
  const { label, hint, icon, href, run, danger, checked } = item;
  const props = {
    href,
    class: danger ? "nav-item danger" : "nav-item",
    role: checked === undefined ? "menuitem" : "menuitemcheckbox",
    "aria-checked": checked,
    onClick: reporting(() => {
      close();
      return run?.();
    }),
  };
  const content = html`${icon && html`<${Icon} name=${icon} />`}
    <span class="grow plain-text">${label}${hint && html`<small>${hint}</small>`}</span>
    ${checked && html`<${Icon} name="check" />`}`;
  return h(href ? "a" : "button", props, content);
}

function place(menu, anchor) {
  const box = anchor.getBoundingClientRect();
  const above = box.top - 2 * MARGIN;
  const below = innerHeight - box.bottom - 2 * MARGIN;
  const opensDown = menu.offsetHeight <= below || below > above;
  const left = box.left + menu.offsetWidth + MARGIN < innerWidth ? box.left : box.right - menu.offsetWidth;
  menu.style.maxHeight = `${opensDown ? below : above}px`;
  menu.style.left = `${Math.max(MARGIN, left)}px`;
  menu.style.top = `${opensDown ? box.bottom + 4 : box.top - menu.offsetHeight - 4}px`;
}

function moveFocus(event) {
  const menu = event.currentTarget;
  const items = [...menu.querySelectorAll(".nav-item")];
  const at = items.indexOf(document.activeElement);
  const target = { ArrowDown: (at + 1) % items.length, ArrowUp: Math.max(at, 0) - 1, Home: 0, End: -1 }[event.key];
  if (event.key === "Tab") menu.hidePopover();
  if (target === undefined) return;
  event.preventDefault();
  items.at(target).focus();
}

/** Items are `{label, hint, icon, run or href, danger, checked}`, `{heading}` or "-". Falsy ones are left out. */
function openMenu(anchor, items) {
  const menu = document.createElement("div");
  Object.assign(menu, { className: "menu", popover: "auto", role: "menu", tabIndex: 0, autofocus: true });
  menu.onkeydown = moveFocus;
  menu.ontoggle = ({ newState }) => {
    anchor.ariaExpanded = newState === "open";
    if (newState === "closed") menu.remove();
  };
  // Everything outside an open dialog is inert.
  (anchor.closest("dialog") ?? document.body).append(menu);
  const close = () => menu.hidePopover();
  render(items.filter(Boolean).map((item) => h(Item, { item, close })), menu);
  menu.showPopover();
  place(menu, anchor);
}

const wasOpen = new WeakMap();

/** Props that make a button open the menu `items()`, and close it on a second click. */
export function menuTrigger(items) {
  return {
    "aria-haspopup": "menu",
    onPointerDown: ({ currentTarget }) => wasOpen.set(currentTarget, currentTarget.ariaExpanded === "true"),
    onClick: reporting(async ({ currentTarget }) => {
      const closing = wasOpen.get(currentTarget);
      wasOpen.delete(currentTarget);
      if (!closing) openMenu(currentTarget, await items());
    }),
  };
}

export function MenuButton({ items, icon = "ellipsis", ...rest }) {
  return html`<${IconButton} icon=${icon} ...${menuTrigger(items)} ...${rest} />`;
}
