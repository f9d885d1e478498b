// Markdown to tokens, with TeX maths and emphasis that works beside Chinese punctuation.
import cjkFriendly from "../../vendor/marked-cjk-friendly/cjk-friendly.js";
import { Lexer, Marked } from "../../vendor/marked/marked.js";

const MOST_MARKS_IN_A_PARAGRAPH = 1000;
const MOST_RUNS_OF_TEXT = 20_000;
const DEEPEST_NESTING = 40;
const DISPLAY_BLOCK = /^ {0,3}(?:\$\$((?:[^$]|\$(?!\$))+)\$\$|\\\[((?:[^\\]|\\[^[\]])+)\\\])[ \t]*(?:\n|$)/;
const DISPLAY_INLINE = /^(?:\$\$([^$`]+)\$\$|\\\[(?![\w\s]+\\\])([^`]{1,2000}?)\\\])/;
const PARENTHESES = /^\\\(([^`]{1,2000}?)\\\)/;
const DOLLARS = /^\$((?:[^$`\\\n]|\\.)+)\$(?![A-Za-z\d])/;

/** Tells `$x^2$` from the words between two prices. */
function isFormula(text) {
  if (/\p{sc=Han}|[，。、]/u.test(text) && !/[\\=^_]/.test(text)) return false;
  const [opensPadded, closesPadded] = [/^\s/.test(text), /\s$/.test(text)];
  return opensPadded === closesPadded && (!opensPadded || /[\\=^_]|^ [A-Za-z] $/.test(text));
}

function mathToken(match, display) {
  return match ? { type: "math", raw: match[0], text: match[1] ?? match[2], display } : undefined;
}

const blockMath = {
  name: "math",
  level: "block",
  start(source) {
    // Looking past this paragraph would make a long reply cost the square of its length.
    const end = source.indexOf("\n\n");
    return source.slice(0, end < 0 ? undefined : end).match(/\n(?= {0,3}(?:\$\$|\\\[)\s*\n)/)?.index;
  },
  tokenizer: (source) => mathToken(DISPLAY_BLOCK.exec(source), true),
};

const inlineMath = {
  name: "math",
  level: "inline",
  // Asked at every token, so it must be quick. Plain text already ends at each backslash.
  start: (source) => source.indexOf("$"),
  tokenizer(source) {
    const dollars = DOLLARS.exec(source);
    if (dollars && isFormula(dollars[1])) return mathToken(dollars, false);
    return mathToken(DISPLAY_INLINE.exec(source), true) ?? mathToken(PARENTHESES.exec(source), false);
  },
};

const marked = new Marked(cjkFriendly(), {
  breaks: true,
  extensions: [blockMath, inlineMath],
  tokenizer: {
    // A line of = or - under text is part of a formula or a rule far more often than a heading.
    lheading: () => undefined,
    // A single ~ marks a range, as in 3~5天.
    del: (source) => (source.startsWith("~~") ? false : undefined),
    // A bare address ends at Chinese punctuation, where no space follows it.
    url(source) {
      const end = /^(?:https?:|www\.)[^\s，。；：！？、（）]*(?=[，。；：！？、（）])/.exec(source);
      return end ? this.url(end[0]) : false;
    },
  },
});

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

  // Marks that never close cost the square of their number.
  inlineTokens(source, tokens = []) {
    const marks = source.split(/[*_[~<@$!]/, MOST_MARKS_IN_A_PARAGRAPH).length;
    if (marks < MOST_MARKS_IN_A_PARAGRAPH) return this.nested(() => super.inlineTokens(source, tokens));
    tokens.push({ type: "verbatim", raw: source });
    return tokens;
  }
}

const lex = (text) => new BoundedLexer(marked.defaults).lex(text);

/** Closes what the last line has left open, so that its marks do not flash by while it streams. */
function closeOpenMarks(text) {
  const start = text.lastIndexOf("\n") + 1;
  const line = text.slice(start);
  const isOpen = (mark, within) => within.split(mark).length % 2 === 0;
  if (line.includes("```")) return text;
  if (isOpen("`", line)) return line.endsWith("`") ? text.slice(0, -1) : `${text}\``;
  const bare = line.replace(/\[([^[\]]*)\]\([^)]*$/, "$1").replace(/\*{1,3}$/, "");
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
