// The open conversation: its settings, and a bounded run of its messages that is kept current.
import { api, conversationUrl } from "../lib/api.js";
import { toastError } from "../lib/toast.js";
import { createStore } from "../lib/view.js";
import { onFrame, sendFrame } from "./socket.js";

const PAGE_SIZE = 30;
// About a screenful, so that a chat shows before more is read.
const FIRST_PAGE_SIZE = 12;
// Below the API's largest page, so that one request can read all of them again.
const MAX_MESSAGES = 90;

const FRESH = {
  blank: false, // a new chat, in which nothing has been sent
  conversation: null,
  settings: {}, // the conversation, or the choices for one that is not stored yet
  messages: [],
  hasOlder: false,
  hasNewer: false,
  loading: false,
  error: null,
  following: true, // the view stays at the bottom as text arrives
  target: null, // {seq}: a message to bring into view
  findWords: null, // (element) => the Range in the target to land on, in place of its top
  held: null, // an element that stays where it is on the screen while the branch changes
  editing: null,
  running: [], // replies that run beyond the messages that are shown
  compared: [], // versions of the last reply that are shown beside it
};

export const thread = createStore({ id: null, ...FRESH });

export const messageUrl = (message) => `${conversationUrl(message.conversation)}messages/${message.seq_id}/`;
export const isRunning = (message) => message.status === "pending" || message.status === "streaming";

/** crypto.randomUUID is missing on plain http://. */
export const newId = () =>
  Array.from(crypto.getRandomValues(new Uint8Array(12)), (byte) => byte.toString(16).padStart(2, "0")).join("");

let latestRead = 0;
let reading = false;

export function subscribe() {
  const { id, conversation, messages, hasNewer } = thread.state;
  if (!conversation) return;
  // Starting before the first unfinished reply also brings its end, if that came while the page was being read.
  const unfinished = messages.find(isRunning);
  const newest = hasNewer ? conversation.last_seq : (messages.at(-1)?.seq_id ?? 0);
  sendFrame({ type: "subscribe", conversation: id, after_seq: unfinished && !hasNewer ? unfinished.seq_id - 1 : newest });
}

/** Reads a page and applies `changes(page)`, unless a later read or another chat has overtaken it. */
async function read(query, changes) {
  const turn = ++latestRead;
  reading = true;
  try {
    const page = await api.get(`${conversationUrl(thread.state.id)}messages/`, { limit: PAGE_SIZE, ...query });
    if (turn !== latestRead) return;
    reading = false;
    thread.set({ ...changes(page), loading: false, error: null });
    subscribe();
  } catch (error) {
    if (turn !== latestRead) return;
    reading = false;
    if (thread.state.loading || error.status === 404) thread.set({ loading: false, messages: [], error });
    else toastError(error);
  }
}

function wholePage(page) {
  // The stored text of a running reply lags behind what the socket has delivered.
  const live = new Map(thread.state.messages.filter(isRunning).map((message) => [message.seq_id, message]));
  const messages = page.results.map((message) => (isRunning(message) && live.get(message.seq_id)) || message);
  return { messages, hasOlder: page.has_older, hasNewer: page.has_newer };
}

export function resetThread(state) {
  if (thread.state.id && !thread.state.blank) sendFrame({ type: "unsubscribe", conversation: thread.state.id });
  latestRead++;
  reading = false;
  thread.set({ ...FRESH, ...state });
}

export function setConversation(conversation) {
  if (conversation.id === thread.state.id) thread.set({ conversation, settings: conversation, blank: false });
}

const landingAt = (seq) => ({ target: seq ? { seq } : null, following: !seq, held: null });

/** Opens a stored conversation at its end or at message `seq`. `given` is what the server sent with the page. */
export async function openThread(id, seq, given = {}) {
  if (id !== thread.state.id || thread.state.error) resetThread({ id, loading: true });
  if (given.conversation) setConversation(given.conversation);
  if (given.messages) thread.set({ ...wholePage(given.messages), loading: false });
  const { messages, loading, conversation } = thread.state;
  if (messages.some((message) => message.seq_id === seq)) return thread.set(landingAt(seq));
  if (!loading && !seq) return;
  const page = read({ around: seq, limit: FIRST_PAGE_SIZE }, (found) => ({ ...wholePage(found), ...landingAt(seq) }));
  if (!conversation) await Promise.all([page, loadConversation(id)]).then(subscribe);
}

export function loadConversation(id) {
  return api.get(conversationUrl(id)).then(setConversation, (error) => id === thread.state.id && thread.set({ error }));
}

export function showLatest() {
  if (thread.state.hasNewer) read({}, (page) => ({ ...wholePage(page), ...landingAt(null) }));
  else thread.set(landingAt(null));
}

async function readShownAgain() {
  const { id, messages, hasNewer, following, loading, blank } = thread.state;
  if (loading || blank) return;
  await read({ after: messages[0]?.parent ?? 0, limit: 100 }, wholePage);
  const now = thread.state;
  const leftBehind = following && !hasNewer && now.hasNewer;
  if (now.id === id && (leftBehind || (!now.messages.length && now.hasOlder))) await read({}, wholePage);
}

let refreshing = Promise.resolve();
let nextRefresh = null;

/** After a change of branch, a deletion or a time offline. Calls made during one refresh share the next. */
export function refreshThread() {
  return (nextRefresh ??= refreshing.then(() => {
    nextRefresh = null;
    return (refreshing = readShownAgain());
  }));
}

export function loadOlder() {
  if (reading || !thread.state.hasOlder) return;
  read({ before: thread.state.messages[0].seq_id }, (page) => {
    const all = [...page.results, ...thread.state.messages];
    const hasNewer = thread.state.hasNewer || all.length > MAX_MESSAGES;
    return { messages: all.slice(0, MAX_MESSAGES), hasOlder: page.has_older, hasNewer };
  });
}

function appended(newer) {
  const all = [...thread.state.messages, ...newer];
  return { messages: all.slice(-MAX_MESSAGES), hasOlder: thread.state.hasOlder || all.length > MAX_MESSAGES };
}

export function loadNewer() {
  if (reading || !thread.state.hasNewer) return;
  read({ after: thread.state.messages.at(-1).seq_id }, (page) => ({ ...appended(page.results), hasNewer: page.has_newer }));
}

/** Where a message is shown, if it is: `{list, index, shown}`, with `list` a key of the state. */
export function findShown({ conversation, seq_id: seq }) {
  for (const list of conversation === thread.state.id ? ["messages", "compared"] : []) {
    const index = thread.state[list].findLastIndex((shown) => shown.seq_id === seq);
    if (index >= 0) return { list, index, shown: thread.state[list][index] };
  }
  return {};
}

/** Replaces a shown message, and says whether it was shown. */
export function updateMessage(message) {
  const { list, index } = findShown(message);
  if (list) thread.set({ [list]: thread.state[list].with(index, message) });
  return Boolean(list);
}

/** Notes a reply that runs out of sight, and takes in the versions that are being compared. Says whether it is one. */
function track(message) {
  const { id, running, compared, messages } = thread.state;
  if (message.conversation !== id) return false;
  const isOther = (other) => other.seq_id !== message.seq_id;
  const isCompared = Boolean(message.metadata.compared) && messages.some((shown) => shown.parent === message.parent && isOther(shown));
  thread.set({
    running: [...running.filter(isOther), ...(isRunning(message) ? [message] : [])],
    compared: isCompared ? [...compared.filter((other) => isOther(other) && other.parent === message.parent), message] : compared,
  });
  return isCompared;
}

export const isReplying = ({ messages, running }) => running.length > 0 || messages.some(isRunning);

onFrame("message", ({ message }) => {
  if (track(message)) return;
  const { id, messages, hasNewer, loading, following } = thread.state;
  const lastSeq = messages.at(-1)?.seq_id ?? null;
  if (message.conversation !== id || loading || updateMessage(message) || hasNewer || message.seq_id < lastSeq) return;
  if (message.parent !== lastSeq) refreshThread();
  // Making room at the top would take away what the user has scrolled up to read.
  else if (messages.length >= MAX_MESSAGES && !following) thread.set({ hasNewer: true });
  else thread.set(appended([message]));
});

onFrame("done", ({ message }) => track(message) || updateMessage(message));
onFrame("reset", ({ conversation }) => conversation === thread.state.id && refreshThread());
onFrame("conversation", ({ conversation }) => setConversation(conversation));
onFrame("open", ({ again }) => {
  const { id, conversation, error } = thread.state;
  thread.set({ running: [] });
  if (error) openThread(id);
  else if (again && conversation) Promise.all([loadConversation(id), refreshThread()]);
  else subscribe();
});
