// A table in the two forms that spreadsheets paste. A cell is a plain number, or else text: never a formula or a date.
const NUMBER = /^-?(0|[1-9]\d{0,14})(\.\d+)?$/;
// In turn for Excel and for LibreOffice.
const AS_TEXT = `style='mso-number-format:"\\@"' sdnum="1033;0;@"`;

function textOf(cell) {
  const copy = cell.cloneNode(true);
  copy.querySelectorAll(".formula").forEach((formula) => formula.replaceWith(formula.dataset.tex));
  copy.querySelectorAll(".citation, sup").forEach((mark) => mark.replaceWith(`[${mark.textContent}]`));
  copy.querySelectorAll("br").forEach((lineBreak) => lineBreak.replaceWith(" "));
  const text = copy.textContent.replace(/\s+/g, " ").trim();
  return /^[=+@＝＋＠－-]./.test(text) && !/^[+-][\d.,]+%?$/.test(text) ? `'${text}` : text;
}

export function forSpreadsheet(table) {
  const rows = [...table.rows].map((row) => [...row.cells].map(textOf));
  const quoted = (text) => (text.includes('"') ? `"${text.replaceAll('"', '""')}"` : text);
  const cell = (text) => `<td ${NUMBER.test(text) ? "" : AS_TEXT}>${text.replaceAll("&", "&amp;").replaceAll("<", "&lt;")}</td>`;
  return {
    "text/plain": rows.map((row) => row.map(quoted).join("\t")).join("\n"),
    "text/html": `<meta charset="utf-8"><table>${rows.map((row) => `<tr>${row.map(cell).join("")}</tr>`).join("")}</table>`,
  };
}
