// Marks, in the message that a search led to, the words that were found.
const MOST_MARKS = 500;
const NEARBY_CHARACTERS = 160;

function rangesOf(element, words) {
  const escaped = words.map((word) => (/^\w/.test(word) ? "\\b" : "") + word.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&"));
  const pattern = new RegExp(escaped.join("|"), "gi");
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  const found = [];
  for (let before = 0; walker.nextNode(); before += walker.currentNode.length) {
    const node = walker.currentNode;
    if (node.parentElement.closest(".actions, .sources, .katex, summary")) continue;
    for (const { 0: word, index } of node.data.matchAll(pattern)) found.push({ node, index, word: word.toLowerCase(), place: before + index });
  }
  return found;
}

function toRange({ node, index, word }) {
  const range = new Range();
  range.setStart(node, index);
  range.setEnd(node, Math.min(index + word.length, node.length));
  return range;
}

/** Returns the first place where most of the words stand together. */
export function markWords(element, words) {
  const found = rangesOf(element, words);
  const together = found.map(({ place }, at) => {
    const near = found.slice(at, at + 20).filter((other) => other.place - place < NEARBY_CHARACTERS);
    return new Set(near.map(({ word }) => word)).size;
  });
  const best = together.indexOf(together.reduce((a, b) => Math.max(a, b), 0));
  if (best < 0) return null;
  const first = Math.max(0, best - MOST_MARKS / 2);
  CSS.highlights?.set("found", new Highlight(...found.slice(first, first + MOST_MARKS).map(toRange)));
  return toRange(found[best]);
}
