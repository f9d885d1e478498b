// What models write beyond plain Markdown, as extensions of marked: maths, notes, alerts, and forgiving tables and fences.

// Looking further ahead from every block would make a long reply cost the square of its length.
const LOOK_AHEAD = 3000;
const DISPLAY_BLOCK = /^ {0,3}(?:\$\$((?:[^$]|\$(?!\$))+)\$\$|\\\[((?:[^\\]|\\[^[\]])+)\\\])[ \t]*(?:\n|$)/;
const DISPLAY_INLINE = /^(?:\$\$([^$`]+)\$\$|\\\[(?![\w\s]+\\\])([^`]{1,2000}?)\\\])/;
const PARENTHESES = /^\\\(([^`]{1,2000}?)\\\)/;
const BARE_CHEMISTRY = /^(\\ce\{(?:[^{}`\n]|\{[^{}`\n]{0,50}\}){1,300}\})/;
const DOLLARS = /^\$((?:[^$`\\\n]|\\.)+)\$(?![A-Za-z\d])/;
const FOOTNOTE = /^ {0,3}\[\^([^\s[\]]{1,50})\][:：](.*(?:\n(?: {2}|\t).*)*)/;
const INTERRUPTION = /\n(?= {0,3}(?:(?:\$\$|\\\[)[ \t]*\n|\[\^[^\s[\]]{1,50}\][:：]|\|.*\n[|: -]+\n))/;
const FENCE = / {0,3}(`{3,}|~{3,})(.*)(?:\n|$)/y;
const FENCED_PROSE = /^ {0,3}(`{3,}|~{3,})(markdown|mdx?|te?xt|plaintext) *\n/i;
const TABLE_HEAD = /^(.+)\n([|: \t-]+)(?:\n|$)/;
const BAR_OR_FORMULA = /`[^`]+`|\$[^$`]+\$|\\\((?:[^\\`]|\\[^()`])+\\\)|\\\|/g;
const CELL_PIECE = /\\.|``.{1,500}?``|`[^`]+`|\$\$[^$]+\$\$|[^|`$\\]+|[^]/y;

/** Tells `$x^2$` from what lies between two prices, or between two of a shell's substitutions. */
function isFormula(text, after) {
  const hasTex = /[\\=^_]/.test(text);
  const [opensPadded, closesPadded] = [/^\s/.test(text), /\s$/.test(text)];
  if (opensPadded !== closesPadded || (opensPadded && !hasTex && !/^ [A-Za-z] $/.test(text))) return false;
  const isShell = /^[({]/.test(after) && /^[({]|[/:.-]$/.test(text) && !/[\\^]/.test(text);
  const isPrice = /^\d/.test(text) && (/[A-Za-z]{2},? [A-Za-z]{2}/.test(text) || (/[A-Z/-]$/.test(text) && /^ ?\d/.test(after)));
  return !isShell && (hasTex || !(isPrice || /\p{sc=Han}|[，。、]/u.test(text)));
}

function inlineFormula(source) {
  const dollars = DOLLARS.exec(source);
  return dollars && isFormula(dollars[1], source.substr(dollars[0].length, 2)) ? dollars : (PARENTHESES.exec(source) ?? BARE_CHEMISTRY.exec(source));
}

const mathToken = (match, display) => (match ? { type: "math", raw: match[0], text: match[1] ?? match[2], display } : undefined);

const blockMath = {
  name: "math",
  level: "block",
  start(source) {
    const ahead = source.slice(0, LOOK_AHEAD);
    const end = ahead.indexOf("\n\n");
    return ahead.slice(0, end < 0 ? undefined : end).match(INTERRUPTION)?.index;
  },
  tokenizer: (source) => mathToken(DISPLAY_BLOCK.exec(source), true),
};

const inlineMath = {
  name: "math",
  level: "inline",
  // Plain text already ends at each backslash, and with its line.
  start: (source) => (/^[^$\n]*\$/.exec(source)?.[0].length ?? 0) - 1,
  tokenizer(source) {
    if (source[0] !== "$" && source[0] !== "\\") return;
    return mathToken(inlineFormula(source), false) ?? mathToken(DISPLAY_INLINE.exec(source), true);
  },
};

const footnote = {
  name: "footnote",
  level: "block",
  tokenizer(source) {
    const [raw, label, text] = FOOTNOTE.exec(source) ?? [];
    if (!raw) return;
    (this.lexer.footnotes ??= new Set()).add(label);
    return { type: "footnote", raw, label, tokens: this.lexer.inline(text.trim()) };
  },
};

const footnoteMark = {
  name: "footnoteMark",
  level: "inline",
  tokenizer(source) {
    if (source[0] !== "[") return;
    const [raw, label] = /^\[\^([^\s[\]]{1,50})\]/.exec(source) ?? [];
    // [^abc] may as well be a regular expression.
    if (raw && (/^\d{1,2}$/.test(label) || this.lexer.footnotes?.has(label))) return { type: "footnoteMark", raw, label };
  },
};

const alert = {
  name: "alert",
  level: "inline",
  tokenizer(source, before) {
    const match = source[0] === "[" && !before.length && /^\[!(note|tip|important|warning|caution)\]\s*/i.exec(source);
    if (match) return { type: "alert", raw: match[0], kind: match[1].toLowerCase() };
  },
};

/** Splits at the bars that are not escaped, and not inside code or a formula. */
function splitAroundMarks(row) {
  const cells = [""];
  for (let at = 0; at < row.length; ) {
    CELL_PIECE.lastIndex = at;
    const piece = (/[$\\]/.test(row[at]) && inlineFormula(row.substr(at, 500))?.[0]) || CELL_PIECE.exec(row)[0];
    if (piece === "|") cells.push("");
    else cells[cells.length - 1] += piece;
    at += piece.length;
  }
  return cells;
}

/** In a formula, a pair of \| is TeX's norm. */
const unescapeBars = (cell) =>
  cell.replace(BAR_OR_FORMULA, (piece) => (piece[0] !== "`" && piece.split("\\|").length % 2 ? piece : piece.replaceAll("\\|", "|")));

function cellsOf(line, split = (row) => row.split(/(?<!\\)\|/)) {
  const row = line.trim();
  const cells = split(row);
  return cells.slice(row[0] === "|" ? 1 : 0, cells.at(-1) ? undefined : -1).map((cell) => unescapeBars(cell.trim()));
}

/** Every bar ends a cell, if that fills the columns. */
function rowOf(line, columns) {
  const cells = cellsOf(line);
  return cells.length === columns ? cells : cellsOf(line, splitAroundMarks);
}

function table(source) {
  const [, head, rule] = TABLE_HEAD.exec(source) ?? [];
  const rules = rule && /[|:]/.test(rule) ? cellsOf(rule) : [];
  if (!rules.length || !rules.every((cell) => /^:?-+:?$/.test(cell)) || rowOf(head, rules.length).length !== rules.length) return;
  const raw = this.rules.block.table.exec(source)?.[0].trimEnd();
  if (!raw) return;
  const aligns = rules.map((cell) => (cell.endsWith(":") ? (cell[0] === ":" ? "center" : "right") : null));
  const [header, ...rows] = raw.split("\n").toSpliced(1, 1).map((line) => {
    const cells = rowOf(line, rules.length);
    // Cells beyond the last column stay in it.
    const texts = [...cells.splice(0, rules.length - 1), ...(cells.length ? [cells.join(" | ")] : [])];
    return aligns.map((align, column) => ({ align, text: texts[column] ?? "", tokens: this.lexer.inline(texts[column] ?? "") }));
  });
  return { type: "table", raw, header, rows };
}

/** In a fence that holds a document, a fence that names a language opens a block inside it. */
function fences(source) {
  const [opening, outer, lang] = FENCED_PROSE.exec(source) ?? [];
  if (!opening) return false;
  let depth = 1;
  for (let at = opening.length; at; at = source.indexOf("\n", at) + 1) {
    FENCE.lastIndex = at;
    const [line, marks, info] = FENCE.exec(source) ?? [];
    if (!marks?.startsWith(outer) || info.includes("`")) continue;
    depth += info.trim() ? Number(marks === outer) : -1;
    if (!depth) return { type: "code", lang, raw: source.slice(0, at) + line.trimEnd(), text: source.slice(opening.length, at) };
  }
  return { type: "code", lang, raw: source, text: source.slice(opening.length) };
}

export const syntax = {
  breaks: true,
  extensions: [blockMath, footnote, inlineMath, footnoteMark, alert],
  tokenizer: {
    table,
    fences,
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
};
