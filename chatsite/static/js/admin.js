// What Django's admin leaves out for keyboards and screen readers.
const all = (selector) => document.querySelectorAll(selector);

all("#changelist .results").forEach((table) => (table.tabIndex = 0));
all("#searchbar").forEach((box) => (box.ariaLabel = box.form.querySelector("[type=submit]").value));
all(".datetime input").forEach((box) => (box.ariaLabel = `${box.closest(".form-row").querySelector("label, legend").textContent} ${box.previousSibling.textContent.trim()}`));
all(".tabular td :is(input, select, textarea)").forEach((box) => {
  box.ariaLabel = box.closest("table").tHead.rows[0].cells[box.closest("td").cellIndex]?.textContent.trim();
});
// Its lists to choose from are made when the page has loaded.
addEventListener("load", () => all("span.help-tooltip").forEach((icon) => (icon.role = "img")));
