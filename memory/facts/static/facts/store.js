// Where facts are, and how each view learns that one has changed.
import { boot, createStore } from "../js/lib/view.js";

export const FACTS = "/api/memory/facts/";
export const urlOf = (fact) => `${FACTS}${fact.id}/`;

/** The Memory page's filter, which its address holds too. */
export const place = createStore({ project: new URLSearchParams(location.search).get("project") ?? "" });
export const useProjectFilter = () => place.use(({ project }) => project);
export const projectOf = (fact) => boot.projects.find(({ id }) => id === fact.project);

const changes = createStore({ count: 0 });

export const changed = () => changes.set({ count: changes.state.count + 1 });
export const useChanges = () => changes.use(({ count }) => count);
