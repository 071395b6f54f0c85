// Tables, drawn by DataTables from the cells that sheets.py packed.
const PAGE_LENGTH = 10;
const isBlank = (cell) => cell === null || cell === undefined || cell === "";

function inflate(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length).map((_, place) => text.charCodeAt(place));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")));
}

// Gives [{size, columns: [{name, title, numeric, cells}]}].
async function unpackSheets({ head, cells }) {
  const { values, sheets } = await inflate(head).json();
  let bytes = new Uint8Array(await inflate(cells).arrayBuffer());
  for (const { size, columns } of sheets) {
    for (const column of columns) {
      const number = (row) => bytes[row] | (bytes[size + row] << 8) | (bytes[2 * size + row] << 16);
      column.cells = Array.from({ length: size }, (_, row) => values[number(row)] ?? "");
      bytes = bytes.subarray(3 * size);
    }
  }
  return sheets;
}

function tableColumn({ title, numeric, cells }) {
  const fits = (digits) => cells.every((cell) => typeof cell !== "number" || cell === Number(cell.toFixed(digits)));
  const decimals = numeric ? ([0, 4].find(fits) ?? 6) : 0;
  const style = new Intl.NumberFormat("en", { minimumFractionDigits: decimals, maximumFractionDigits: decimals });
  const plain = (cell) => (typeof cell === "number" ? String(cell) : escaped(cell));
  const asNumber = (cell) => (isBlank(cell) || isNaN(cell) ? -Infinity : Number(cell));
  const naturally = (cell) => String(cell).replace(/\d+/g, (digits) => digits.padStart(12, "0")); // 2 before 10
  const display = (cell) => (typeof cell === "number" ? style.format(cell) : `<div>${escaped(cell)}</div>`);
  const render = { _: plain, display, sort: numeric ? asNumber : naturally };
  return {
    title: escaped(title),
    type: numeric ? "num" : "string",
    data: ([row], purpose) => (render[purpose] ?? render._)(cells[row]),
  };
}

// As io/text.py writes one: a spreadsheet would run text that starts like a formula.
function tsvCell(cell) {
  let text = String(cell).replace(/\r\n?/g, "\n");
  if (/^['\s]*[=+@-]/.test(text) && !/^'*[+-]((\d+\.?\d*|\.\d+)(e[+-]?\d+)?)?$/i.test(text)) text = `'${text}`;
  return /[\t\n"]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function download(name, columns, rows) {
  const line = (cells) => `${cells.map(tsvCell).join("\t")}\n`;
  const lines = rows.map((row) => line(columns.map((column) => column.cells[row])));
  const file = new Blob([line(columns.map((column) => column.name)), ...lines], { type: "text/tab-separated-values" });
  element("a", { href: URL.createObjectURL(file), download: `${name}.tsv` }).click();
}

// `adapt` may change DataTables' options. The download has the rows that pass the filters, in their order.
function drawTable(section, { size, columns }, adapt = () => {}) {
  const named = columns.filter((column) => column.name);
  const long = size > 1.5 * PAGE_LENGTH;
  const options = {
    data: Array.from({ length: size }, (_, row) => [row]),
    columns: named.map((column) => ({ ...tableColumn(column), name: `c${columns.indexOf(column)}` })),
    order: [],
    autoWidth: false,
    paging: long,
    pageLength: PAGE_LENGTH,
    searchDelay: size > 5000 ? 400 : 100,
    columnControl: long ? [["search"]] : [],
    language: { search: "", searchPlaceholder: "Search", lengthMenu: "_MENU_ rows", entries: { _: "rows", 1: "row" } },
    layout: {
      topStart: long ? "search" : null,
      topEnd: long ? "pageLength" : null,
      bottomStart: long ? "info" : null,
      bottomEnd: long ? { paging: { buttons: 5, firstLast: false } } : null,
    },
  };
  adapt(options);
  section.querySelector("table").createTHead().insertRow().append(...options.columns.map(() => element("th")));
  const table = new DataTable(section.querySelector("table"), options);
  const passing = () => table.rows({ search: "applied" }).indexes().toArray();
  section.querySelector(".save").onclick = () => download(fileName(section), named, passing());
  section.querySelector("input[type=search]")?.setAttribute("aria-label", "Search the table");
  section.querySelector("table").parentElement.tabIndex = 0; // so that the arrow keys scroll it sideways
  return table;
}
