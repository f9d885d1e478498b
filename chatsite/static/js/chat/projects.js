// The account's projects, and moving chats between them.
import { api } from "../lib/api.js";
import { _ } from "../lib/i18n.js";
import { reporting } from "../lib/toast.js";
import { boot, createStore } from "../lib/view.js";
import { onFrame } from "./socket.js";

export const PROJECTS_URL = "/api/projects/";

const byName = (items) => items.toSorted((a, b) => a.name.localeCompare(b.name));

export const projects = createStore({ items: byName(boot.projects) });

// Scripts that other pages share read them there.
const keep = (items) => projects.set({ items: (boot.projects = byName(items)) });

export const projectPath = (id) => `/p/${id}`;
export const projectIcon = ({ isolated }) => (isolated ? "folder-lock" : "folder");
export const useProject = (id) => projects.use(({ items }) => items.find((project) => project.id === id));
export const loadProjects = reporting(async () => keep(await api.all(PROJECTS_URL)));

export const describeIsolation = (isolated) =>
  isolated
    ? _("Its chats remember only each other, and no other chat can recall them.")
    : _("Its chats share your general memory, and recall each other first.");

onFrame("projects_changed", loadProjects);
onFrame("open", ({ again }) => again && loadProjects());
