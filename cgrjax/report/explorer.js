// The table of the sequences and the figures that are linked to it.
// A figure or a legend picks rows, which filters the table. The table's ticked rows, or else those that pass its
// filters, are the selection, and every figure marks them.
const GREY = "#aab3bc";
const MOST_MARKED = 3000;
const HOVERED = ["cluster", "label", "given_label", "confidence", "nearest", "identity"];
const SELECTING = ["select2d", "zoom2d", "pan2d", "resetScale2d"];

const number = (value) => value.toLocaleString("en");
const shorten = (text, length) =>
  text.length > length ? `${text.slice(0, length - Math.floor(length / 3) - 1)}…${text.slice(-Math.floor(length / 3))}` : text;
const largestFirst = (groups) => [...groups].sort(([, a], [, b]) => b.length - a.length);
const naturalOrder = new Intl.Collator("en", { numeric: true }).compare;

function groupBy(rows, keyOf) {
  const groups = new Map();
  for (const row of rows) {
    const key = keyOf(row);
    if (groups.has(key)) groups.get(key).push(row);
    else groups.set(key, [row]);
  }
  return groups;
}

class Explorer {
  constructor(sheet) {
    Object.assign(this, readJson(document.querySelector("#controls")));
    this.columns = sheet.columns;
    this.rows = Array.from({ length: sheet.size }, (_, row) => row);
    this.level = this.levels[0];
    this.chosenColouring = this.colourings.find(({ name }) => name === this.firstColouring) ?? null;
    this.selected = null;
    this.redraws = [];
    this.startTable(sheet);
    this.startControls();
  }

  cells = (place) => this.columns[place].cells;
  named = (name) => this.columns.find((column) => column.name === name)?.cells;
  get colouring() { return this.chosenColouring ?? this.level; }

  pick(rows) {
    const picked = new Set(rows);
    this.table.rows({ selected: true }).deselect();
    this.table.search.fixed("picked", (text, [row]) => picked.has(row)).draw();
  }

  clear() {
    this.table.rows({ selected: true }).deselect();
    this.table.columns().columnControl.searchClear();
    this.table.search("").search.fixed("picked", null).draw();
  }

  startTable(sheet) {
    const section = document.querySelector("#sequences");
    this.table = drawTable(section, sheet, (options) => {
      const tick = { data: null, render: DataTable.render.select(), orderable: false, searchable: false };
      options.columns.unshift({ ...tick, title: "", type: "string", columnControl: [] });
      options.select = { style: "multi", headerCheckbox: false };
    });
    let waiting;
    this.table.on("search select deselect", () => {
      document.body.ariaBusy = true;
      clearTimeout(waiting);
      waiting = setTimeout(() => this.readSelection());
    });
    const checks = this.named("check");
    for (const [check, rows] of checks ? groupBy(this.rows, (row) => checks[row]) : []) {
      const button = legendButton(`${check}: ${number(rows.length)}`, {}, () => this.pick(rows));
      if (check) section.querySelector(".legend").append(button);
    }
    section.style.minHeight = `${section.offsetHeight}px`; // or else a pick would move the figure under the pointer
  }

  async readSelection() {
    const rowsWith = (condition) => this.table.rows(condition).indexes().toArray();
    const [ticked, passing] = [rowsWith({ selected: true }), rowsWith({ search: "applied" })];
    const selected = ticked.length ? ticked : passing.length < this.rows.length ? passing : null;
    const bar = document.querySelector("#selection");
    bar.hidden = !selected;
    if (selected) bar.firstChild.textContent = `${number(selected.length)} of ${number(this.rows.length)} selected`;
    if (selected || this.selected) {
      this.selected = selected;
      await this.redraw();
    }
    document.body.ariaBusy = false;
  }

  redraw = () => Promise.all(this.redraws.map((redraw) => redraw()));

  startControls() {
    const fill = (id, names, choose) => {
      const menu = document.getElementById(id);
      menu.append(...names.map((name) => new Option(shorten(name, 40))));
      menu.parentElement.hidden = names.length < 2;
      menu.onchange = () => {
        choose(menu.selectedIndex);
        this.showControls();
        return this.redraw();
      };
      return menu;
    };
    const count = (level) => parseInt(level.name.replaceAll(",", ""));
    const levels = [...this.levels].sort((a, b) => count(a) - count(b));
    const names = levels.map((level) => (level === this.level ? `${level.name} (chosen)` : level.name));
    fill("level", names, (place) => (this.level = levels[place])).selectedIndex = levels.indexOf(this.level);
    const choices = this.level ? [null, ...this.colourings] : this.colourings;
    const titles = choices.map((own) => own?.name ?? this.word);
    const menu = fill("colouring", titles, (place) => (this.chosenColouring = choices[place]));
    menu.selectedIndex = choices.indexOf(this.chosenColouring);
    document.querySelector("#controls").hidden = !this.coloured && levels.length < 2;
    document.querySelector("#selection button").onclick = () => this.clear();
    this.showControls();
  }

  showControls() {
    for (const level of this.levels) {
      if (level.optional) this.table.column(`c${level.column}:name`).visible(level === this.level);
    }
    document.querySelector("#remark").textContent = this.level?.remark ?? "";
    const buttons = (this.coloured ? this.split(this.rows) : []).map(([group, rows]) =>
      legendButton(`${shorten(group.name, 40)} (${number(rows.length)})`, group, () => this.pick(rows)));
    document.querySelector("#controls .legend").replaceChildren(...buttons);
  }

  // Gives [[group, its rows]] by the present colouring, in the legend's order.
  split(rows) {
    const { groups, column } = this.colouring;
    const cells = this.cells(column);
    const others = { name: "Others", color: GREY, symbol: "circle" };
    const blank = { name: "No value", color: GREY, symbol: "x" };
    const byValue = new Map([["", blank], ...groups.map((group) => [group.value, group])]);
    const found = groupBy(rows, (row) => byValue.get(cells[row]) ?? others);
    return [...groups, others, blank].filter((group) => found.has(group)).map((group) => [group, found.get(group)]);
  }

  hoverText(row) {
    const wanted = (column, place) =>
      HOVERED.includes(column.name) || place === this.level?.column || place === this.colouring?.column;
    const lines = this.columns.filter((column, place) => wanted(column, place) && !isBlank(column.cells[row]))
      .map(({ title, cells }) => `${title || this.colouring.name}: ${cells[row]}`);
    return [this.cells(0)[row], ...lines].map((line) => shorten(line, TOUCH ? 40 : 120)).join("\n");
  }

  // The rows that a figure draws, and above them the selected ones, even those that its sample leaves out.
  points(drawn, position, size) {
    const layer = (rows, style, showlegend) =>
      this.split(rows).sort(([a], [b]) => (b.color === GREY) - (a.color === GREY)).map(([group, own]) => ({
        type: "scatter", mode: "markers", name: group.name, showlegend, customdata: own, hoverinfo: "text",
        x: own.map((row) => position(row)[0]),
        y: own.map((row) => position(row)[1]),
        hovertext: own.map((row) => this.hoverText(row)),
        marker: { color: group.color, symbol: group.symbol, ...style },
      }));
    if (!this.selected) return layer(drawn, { size, opacity: 0.8 }, true);
    const placed = this.selected.filter(position);
    const marked = placed.filter((_, place) => place % Math.ceil(placed.length / MOST_MARKED) === 0);
    const ring = { size: marked.length < 50 ? 12 : size + 1, line: { color: "black", width: marked.length < 500 ? 1 : 0 } };
    return [...layer(drawn, { size, opacity: 0.15 }, false), ...layer(marked, { ...ring, opacity: 1 }, true)];
  }

  // `kind` is one of those in views.js.
  async link(figure, kind) {
    const spec = readJson(figure);
    let view;
    const redraw = () => plot(figure, view.draw(), view.position ? SELECTING : ["resetScale2d"]);
    await serveViews(figure, (chosen) => {
      view = kind(this, spec, chosen, figure);
      return redraw();
    });
    this.redraws.push(redraw);
    const area = figure.querySelector(".plot");
    area.on("plotly_click", ({ points: [point] }) => this.pick(view.clicked(point)));
    area.on("plotly_selected", (box) => {
      const inside = (value, ends) => Math.min(...ends) <= value && value <= Math.max(...ends);
      const boxed = (point) => point && inside(point[0], box.range.x) && inside(point[1], box.range.y);
      if (box?.range) this.pick(this.rows.filter((row) => boxed(view.position(row))));
    });
  }
}
