// Prepares the tables for a phone (see tables.css), and runs their filters.
for (const table of document.querySelectorAll("main table:not(.stacked, .narrow, .cards table)")) {
  const headings = [...table.tHead.rows[0].cells].map((cell) => cell.textContent);
  table.classList.add(headings.length > 3 ? "stacked" : "narrow");
  for (const row of table.tBodies[0].rows) {
    for (const cell of row.cells) cell.dataset.label = headings[cell.cellIndex];
  }
}

for (const input of document.querySelectorAll("[data-filter]")) {
  input.addEventListener("input", () => {
    for (const row of input.closest("section").querySelectorAll("tbody tr")) {
      row.hidden = !Names.match(input.value, [Names.fold(row.cells[0].textContent)]);
    }
  });
}
