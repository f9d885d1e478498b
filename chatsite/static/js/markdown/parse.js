// Markdown to tokens, with emphasis that works beside Chinese punctuation.
import cjkFriendly from "../../vendor/marked-cjk-friendly/cjk-friendly.js";
import { Lexer, Marked } from "../../vendor/marked/marked.js";
import { syntax } from "./syntax.js";

const MOST_MARKS_IN_A_PARAGRAPH = 1000;
const MOST_MARKS_TIMES_LENGTH = 20_000_000;
const MARK = /[*_[~<@$!`\\]|:\/\/|www\./;
const MOST_RUNS_OF_TEXT = 20_000;
const DEEPEST_NESTING = 40;

const marked = new Marked(cjkFriendly(), syntax);

/** Gives up, on a paragraph or by throwing, on what a model that is stuck in a loop writes. */
class BoundedLexer extends Lexer {
  depth = 0;

  // Elements nested hundreds deep crash the tab.
  nested(read) {
    try {
      if (++this.depth > DEEPEST_NESTING) throw new RangeError("Nested too deeply");
      return read();
    } finally {
      this.depth--;
    }
  }

  blockTokens(...given) {
    return this.nested(() => super.blockTokens(...given));
  }

  // A table's short rows are filled up with cells, so their number can be the square of its length.
  inline(...given) {
    if (this.inlineQueue.length > MOST_RUNS_OF_TEXT) throw new RangeError("Too many blocks");
    return super.inline(...given);
  }

  // Each mark that never closes costs a search to the paragraph's end.
  inlineTokens(source, tokens = []) {
    const most = Math.min(MOST_MARKS_IN_A_PARAGRAPH, Math.floor(MOST_MARKS_TIMES_LENGTH / source.length));
    if (source.length < most || source.split(MARK, most).length < most) return this.nested(() => super.inlineTokens(source, tokens));
    tokens.push({ type: "verbatim", raw: source });
    return tokens;
  }
}

export const lex = (text) => new BoundedLexer(marked.defaults).lex(text);

/** Closes what the last line has left open, so that its marks do not flash by while it streams. */
function closeOpenMarks(text) {
  const start = text.lastIndexOf("\n") + 1;
  const line = text.slice(start);
  const isOpen = (mark, within) => within.split(mark).length % 2 === 0;
  if (line.includes("```")) return text;
  if (isOpen("`", line)) return line.endsWith("`") ? text.slice(0, -1) : `${text}\``;
  const address = line.slice(line.lastIndexOf("](") + 1);
  const bare = line.includes("](") && /^\([^\s)]*$/.test(address) ? `${line})` : line.replace(/\*{1,3}$/, "");
  const closed = isOpen("**", bare.replace(/`[^`]*`/g, "")) ? `${bare.trimEnd()}**` : bare;
  return text.slice(0, start) + closed;
}

/** Returns `parse(text, streaming)`. While a text grows, only its last blocks are read again. */
export function createParser() {
  let settled = [];
  let settledText = "";
  return (text, streaming) => {
    if (!streaming) return lex(text);
    if (!text.startsWith(settledText)) [settled, settledText] = [[], ""];
    const tail = text.slice(settledText.length);
    let tokens = lex(tail);
    const closed = tokens.at(-1)?.type === "code" ? tail : closeOpenMarks(tail);
    if (closed !== tail) tokens = lex(closed);
    const all = [...settled, ...tokens];
    // The next line can still join the last block to the one before the gap, as in a loose list.
    const finished = tokens.slice(0, -3);
    const finishedText = finished.map((token) => token.raw).join("");
    if (tail.startsWith(finishedText)) {
      settled.push(...finished);
      settledText += finishedText;
    }
    return all;
  };
}
