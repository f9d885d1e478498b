// Calls to the REST API with the login cookies: CSRF, silent refresh, and errors in words.
import { askToSignIn } from "./dialog.js";
import { _ } from "./i18n.js";
import { boot } from "./view.js";

// Tabs share the cookies, so one left open would go on showing one user's chats, and then send as the next user.
const tabs = new BroadcastChannel("login");

/** Tells the other tabs who is signed in now: a user's id, or null. */
export const announceUser = (id) => tabs.postMessage(id);

if (boot.me) {
  announceUser(boot.me.id);
  tabs.onmessage = ({ data: id }) => {
    if (id === boot.me.id) return;
    sessionStorage.clear();
    location.reload();
  };
}

class ApiError extends Error {
  constructor(status, body) {
    const fallback = status
      ? _("The server answered with error %(status)s. Try again in a moment.", { status })
      : _("The server cannot be reached. Check your connection.");
    super(body?.error?.message ?? fallback);
    this.status = status;
    this.code = body?.error?.code;
    this.fields = body?.error?.fields;
  }
}

/** One request, with no refresh. XMLHttpRequest, because fetch cannot report an upload's progress. */
export function request(method, url, body, onProgress) {
  return new Promise((resolve, reject) => {
    const xhr = new XMLHttpRequest();
    xhr.open(method, url);
    xhr.responseType = "json";
    xhr.setRequestHeader("Accept-Language", document.documentElement.lang);
    xhr.setRequestHeader("X-CSRFToken", document.cookie.match(/(?:^|; )csrftoken=([^;]*)/)?.[1] ?? "");
    if (onProgress) xhr.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    xhr.onerror = () => reject(new ApiError(0));
    xhr.onload = () => (xhr.status < 400 ? resolve(xhr.response) : reject(new ApiError(xhr.status, xhr.response)));
    const isJson = body !== undefined && !(body instanceof FormData);
    if (isJson) xhr.setRequestHeader("Content-Type", "application/json");
    xhr.send(isJson ? JSON.stringify(body) : body);
  });
}

async function showSignedOut() {
  const deleted = await import("./deleted-accounts.js").then((module) => module.clearDeletedAccounts()).catch(() => []);
  if (deleted.includes(boot.me?.id)) location.assign("/login/");
  else askToSignIn();
}

let refreshing = null;

/** Renews the login; callers at the same moment share one request. If it has ended, the user is asked to sign in. */
export function refreshLogin() {
  refreshing ??= request("POST", "/api/auth/refresh/")
    .catch(async (error) => {
      if (error.status === 401) await showSignedOut();
      throw error;
    })
    .finally(() => (refreshing = null));
  return refreshing;
}

async function signedIn(...call) {
  try {
    return await request(...call);
  } catch (error) {
    if (error.status !== 401) throw error;
    await refreshLogin();
    return request(...call);
  }
}

function withQuery(url, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== null && value !== "");
  return given.length ? `${url}?${new URLSearchParams(given)}` : url;
}

export const conversationUrl = (id) => `/api/conversations/${encodeURIComponent(id)}/`;

/** The address of a chat's page, at message `seq` if given. */
export const chatPath = (id, seq) => `/c/${encodeURIComponent(id)}${seq ? `?m=${seq}` : ""}`;

export const api = {
  get: (url, query) => signedIn("GET", withQuery(url, query)),
  post: (url, body) => signedIn("POST", url, body),
  put: (url, body) => signedIn("PUT", url, body),
  patch: (url, body) => signedIn("PATCH", url, body),
  delete: (url, body) => signedIn("DELETE", url, body),

  /** Every result of a paged list. */
  async all(url, query) {
    let page = await api.get(url, { limit: 100, ...query });
    const results = [...page.results];
    while (page.next) {
      page = await api.get(page.next);
      results.push(...page.results);
    }
    return results;
  },

  /** Posts `file` and `fields` as a multipart form; `onProgress` gets 0 to 1. */
  upload(url, file, { fields = {}, onProgress, method = "POST" } = {}) {
    const form = new FormData();
    Object.entries({ ...fields, file }).forEach(([name, value]) => form.append(name, value));
    return signedIn(method, url, form, onProgress);
  },

  /** Lets the browser save a file. A link cannot renew an expired login, so an ordinary call goes first. */
  async download(url, query) {
    await api.get("/api/auth/me/");
    Object.assign(document.createElement("a"), { href: withQuery(url, query), download: "" }).click();
  },
};
