// A dropped folder as a zip, which the server reads as one document.
import { _ } from "./i18n.js";

// As in knowledge/parsing/archive.py and members.py.
const PASSED_OVER = [".git", ".hg", ".svn", ".venv", "venv", "node_modules", "__pycache__", ".mypy_cache", ".ruff_cache"];
const MAX_FILES = 10_000;
const MAX_MEGABYTES = 200;

async function entriesOf(folder) {
  const reader = folder.createReader();
  const entries = [];
  for (let batch; (batch = await new Promise((...settle) => reader.readEntries(...settle))).length; ) entries.push(...batch);
  return entries.sort((one, other) => (one.name < other.name ? -1 : 1));
}

/** A folder that is passed over comes as an empty entry, so that the server names it as skipped. */
async function* filesIn(folder) {
  for (const entry of await entriesOf(folder)) {
    const path = entry.fullPath.slice(1);
    if (entry.isFile) yield [path, await new Promise((...settle) => entry.file(...settle))];
    else if (PASSED_OVER.includes(entry.name)) yield [`${path}/`, new Blob()];
    else yield* filesIn(entry);
  }
}

const littleEndian = (size, ...numbers) =>
  Uint8Array.from(numbers.flatMap((number) => Array.from({ length: size }, (_, byte) => number >>> (8 * byte))));

/** With no times in it, so that the same folder always gives the same zip. */
async function zip(files) {
  const [entries, directory] = [[], []];
  let offset = 0;
  for (const [path, file] of files) {
    // Between its header and its checksum, gzip holds what a zip holds.
    const gzip = await new Response(file.stream().pipeThrough(new CompressionStream("gzip"))).blob();
    const [name, packed] = [new Blob([path]), gzip.slice(10, -8)];
    const [version, namesAreUtf8, deflate, firstDay] = [20, 0x800, 8, 0x21];
    const facts = [littleEndian(2, version, namesAreUtf8, deflate, 0, firstDay), gzip.slice(-8, -4), littleEndian(4, packed.size, file.size, name.size)];
    const entry = new Blob(["PK\x03\x04", ...facts, name, packed]);
    directory.push("PK\x01\x02", littleEndian(2, version), ...facts, new Uint8Array(10), littleEndian(4, offset), name);
    entries.push(entry);
    offset += entry.size;
  }
  const listing = new Blob(directory);
  return [...entries, listing, "PK\x05\x06", littleEndian(2, 0, 0, files.length, files.length), littleEndian(4, listing.size, offset), new Uint8Array(2)];
}

export async function zipOf(folder) {
  const files = [];
  let bytes = 0;
  for await (const [path, file] of filesIn(folder)) {
    if (files.push([path, file]) > MAX_FILES || (bytes += file.size) > MAX_MEGABYTES * 2 ** 20) {
      const limits = { name: folder.name, files: MAX_FILES.toLocaleString("en"), size: MAX_MEGABYTES };
      throw new Error(_("%(name)s: A folder can hold up to %(files)s files and %(size)s MB. Leave some out.", limits));
    }
  }
  return new File(await zip(files), `${folder.name}.zip`, { type: "application/zip" });
}
