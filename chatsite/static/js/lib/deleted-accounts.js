// An account that is deleted on one device must not leave its drafts on another.
import { request } from "./api.js";

/** Resolves to the ids of the accounts whose leftovers went. */
export async function clearDeletedAccounts() {
  const names = Object.keys(localStorage).filter((name) => /^longthread:\d+:ticket$/.test(name));
  if (!names.length) return [];
  const { ids } = await request("POST", "/api/auth/deleted/", { tickets: names.map((name) => JSON.parse(localStorage.getItem(name))) });
  for (const storage of [localStorage, sessionStorage]) {
    Object.keys(storage).forEach((name) => ids.some((id) => name.startsWith(`longthread:${id}:`)) && storage.removeItem(name));
  }
  return ids;
}
