// What the browser keeps for the signed-in user: drafts, unsent messages and choices.
import { announceUser, api } from "./api.js";
import { boot } from "./view.js";

const PREFIX = `longthread:${boot.me.id}:`;

function keptIn(storage) {
  return {
    read: (name) => JSON.parse(storage.getItem(PREFIX + name)),
    write(name, value) {
      storage.removeItem(PREFIX + name);
      try {
        if (value !== null) storage.setItem(PREFIX + name, JSON.stringify(value));
      } catch {
        // Storage is full. The value is still in the page; it only will not survive a reload.
      }
    },
    clear: () => Object.keys(storage).forEach((key) => key.startsWith(PREFIX) && storage.removeItem(key)),
  };
}

export const browserStorage = keptIn(localStorage);
export const tabStorage = keptIn(sessionStorage);

browserStorage.write("ticket", boot.ticket);
if (Object.keys(localStorage).some((key) => key.endsWith(":ticket") && !key.startsWith(PREFIX))) {
  import("./deleted-accounts.js").then((module) => module.clearDeletedAccounts());
}

/** The next person at this computer must not find the drafts. */
export function leaveSite() {
  browserStorage.clear();
  tabStorage.clear();
  announceUser(null);
  location.assign("/login/");
}

export const signOut = () => api.post("/api/auth/logout/").then(leaveSite);
