// The table of the sequences and the figures that are linked to it.
// A figure or a legend picks rows, which filters the table. The table's ticked rows, or else those that pass its
// filters, are the selection, and every figure marks them.
const GREY = "#aab3bc";
const MOST_NAMES = 30;
const MOST_MARKED = 3000;
const POOLED = "(all others)";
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

  // `kind` makes {draw, clicked, position} for one view of the figure.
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

let revision = 0;
// Plotly keeps the zoom while `uirevision` stays, and forgets the dragged box when the others change.
const selecting = (view) => ({ dragmode: "select", uirevision: view, selectionrevision: ++revision, editrevision: revision });

function mapView(explorer, spec, chosen) {
  const [xs, ys] = spec.planes[chosen].map((axis) => explorer.cells(axis.column));
  const position = (row) => (isBlank(xs[row]) || isBlank(ys[row]) ? null : [xs[row], ys[row]]);
  const drawn = explorer.rows.filter((row) => explorer.cells(spec.drawn)[row]);

  // A cluster's number points at its most central member: the middle of a scattered one may lie in another's cloud.
  function label([group, rows], place) {
    const median = (values) => rows.map((row) => values[row]).sort((a, b) => a - b)[rows.length >> 1];
    const [x, y] = [median(xs), median(ys)];
    const away = (row) => Math.hypot(xs[row] - x, ys[row] - y);
    const central = rows.reduce((best, row) => (away(row) < away(best) ? row : best));
    const angle = 2.4 * place + 4; // the golden angle keeps the numbers of neighbours apart
    return {
      x: xs[central], y: ys[central], ax: 30 * Math.cos(angle), ay: 30 * Math.sin(angle), text: group.value,
      showarrow: true, arrowhead: 0, arrowwidth: 1, arrowcolor: "#333333", font: { size: 12, weight: 600 },
      bgcolor: "white", bordercolor: group.color, borderwidth: 2, borderpad: 1,
    };
  }

  function draw() {
    const numbered = spec.hasClouds && explorer.colouring === explorer.level;
    const clusters = numbered ? explorer.split(drawn).filter(([group]) => group.color !== GREY) : [];
    const [xaxis, yaxis] = spec.planes[chosen].map((axis) => ({ title: { text: axis.title } }));
    const annotations = clusters.slice(0, TOUCH ? 12 : 24).map(label);
    const layout = { xaxis, yaxis, annotations, height: TOUCH ? 380 : 520, ...selecting(chosen + 1) };
    return { data: explorer.points(drawn, position, drawn.length < 1000 ? 8 : 5), layout };
  }
  return { draw, position, clicked: (point) => [point.customdata] };
}

function treeView(explorer, spec) {
  const tipOf = explorer.cells(spec.tipColumn);
  const position = (row) => spec.tips[tipOf[row]];
  const drawn = explorer.rows.filter((row) => explorer.cells(spec.drawn)[row]).sort((a, b) => tipOf[a] - tipOf[b]);
  const depth = Math.max(...spec.tips.map(([x]) => x)) || 1;
  const names = explorer.named("name") ?? explorer.named("given_label");
  let runs = [];

  function describe(answer, rows) {
    const size = `(${number(rows.length)})`;
    const named = rows.filter((row) => names?.[row]);
    if (!named.length) return `${explorer.word} ${answer} ${size}`;
    const [[name, { length }]] = largestFirst(groupBy(named, (row) => names[row]));
    if (2 * length <= named.length) return `${answer}: mixed ${size}`;
    return `${answer}: ${length < named.length ? "mostly " : ""}${shorten(name, 22)} ${size}`;
  }

  // Neighbouring tips of one cluster, which share a bar and a label.
  function findRuns() {
    const answers = explorer.cells(explorer.level.column);
    const members = groupBy(explorer.rows, (row) => answers[row]);
    const colours = new Map(explorer.level.groups.map((group) => [group.value, group.color]));
    const found = [];
    for (const row of drawn) {
      const answer = answers[row];
      if (found.at(-1)?.answer !== answer) found.push({ answer, rows: members.get(answer), top: position(row)[1] });
      found.at(-1).bottom = position(row)[1];
    }
    const texts = new Map(found.map((run) => [run.answer, run.rows]));
    texts.forEach((rows, answer) => texts.set(answer, describe(answer, rows)));
    return found.map((run) => ({
      ...run, y: (run.top + run.bottom) / 2, text: texts.get(run.answer), colour: colours.get(run.answer) ?? GREY,
    }));
  }

  function labels() {
    const id = (row) => shorten(explorer.cells(0)[row], TOUCH ? 14 : 30);
    const answer = (row) => (explorer.level ? `${explorer.cells(explorer.level.column)[row]}: ` : "");
    if (spec.named) return drawn.map((row) => ({ y: position(row)[1], text: answer(row) + id(row) }));
    const kept = [];
    for (const run of [...runs].sort((a, b) => b.bottom - b.top - (a.bottom - a.top))) {
      const isRepeat = run.bottom - run.top < 40 && kept.some(({ answer }) => answer === run.answer);
      const hasRoom = kept.every(({ y }) => Math.abs(y - run.y) >= 12);
      if (hasRoom && !isRepeat) kept.push({ ...run, text: TOUCH ? run.answer : run.text });
    }
    return kept;
  }

  function draw() {
    runs = explorer.level ? findRuns() : [];
    const each = (key) => runs.map((run) => run[key]);
    const bars = {
      type: "bar", orientation: "h", meta: "bars", showlegend: false, base: 1.04 * depth, x: runs.map(() => depth / 30),
      y: each("y"), width: runs.map((run) => run.bottom - run.top + 3), marker: { color: each("colour") },
      hovertext: each("text"), hoverinfo: "text",
    };
    const forks = {
      type: "scatter", mode: "markers", meta: "forks", showlegend: false, marker: { size: 4, opacity: 0 },
      x: spec.forks.map(([x]) => x), y: spec.forks.map(([, y]) => y), hoverinfo: "text",
      hovertext: spec.forks.map(([, , , , support]) => (support < 0 ? "A fork" : `Support ${support.toFixed(2)}`)),
    };
    const ticks = labels();
    const yaxis = {
      range: [spec.height + 6, -6], side: "right", showgrid: false, showline: false, tickfont: { size: 12 },
      tickmode: "array", tickvals: ticks.map(({ y }) => y), ticktext: ticks.map(({ text }) => text),
    };
    const xaxis = { title: { text: spec.unit }, range: [-0.02 * depth, 1.08 * depth] };
    const tips = explorer.points(drawn, position, drawn.length < 150 ? 8 : 5);
    const layout = { xaxis, yaxis, height: spec.height + 100, ...selecting(1) };
    return { data: [{ ...spec.branches, showlegend: false }, forks, bars, ...tips], layout };
  }

  function clicked({ data, pointNumber, customdata }) {
    if (data.meta === "bars") return runs[pointNumber].rows;
    if (data.meta !== "forks") return [customdata];
    const [, , first, last] = spec.forks[pointNumber];
    return explorer.rows.filter((row) => first <= tipOf[row] && tipOf[row] <= last);
  }
  return { draw, position, clicked };
}

function matrixView(explorer, spec, chosen, figure) {
  const choice = spec.choices[chosen];
  const values = explorer.cells(choice.column);
  const rows = explorer.rows.filter((row) => !isBlank(values[row]));
  const largest = (groups) => largestFirst(groups).slice(0, MOST_NAMES).map(([name]) => name);
  let members;

  // The names down and across, the rest pooled, and the rows in each cell.
  function tabulate() {
    const answers = explorer.cells(explorer.level.column);
    const byValue = groupBy(rows, (row) => values[row]);
    const byAnswer = (some) => groupBy(some, (row) => answers[row]);
    const down = spec.rows ?? (choice.ordered ? choice.groups.map((group) => group.value) : largest(byValue));
    const across = spec.across ?? largest(byAnswer(down.flatMap((name) => byValue.get(name) ?? []))).sort(naturalOrder);
    if (!spec.rows && !choice.ordered) {
      const homes = new Map(down.map((name) => [name, largest(byAnswer(byValue.get(name)))[0]]));
      down.sort((a, b) => naturalOrder(homes.get(a), homes.get(b)));
    }
    const [ys, xs] = [down, across].map((names) => new Map(names.map((name, place) => [name, place])));
    const cells = [...down, POOLED].map(() => [...across, POOLED].map(() => []));
    for (const row of rows) cells[ys.get(values[row]) ?? ys.size][xs.get(answers[row]) ?? xs.size].push(row);
    const height = cells.at(-1).some((cell) => cell.length) ? cells.length : down.length;
    const width = cells.some((line) => line.at(-1).length) ? across.length + 1 : across.length;
    members = cells.slice(0, height).map((line) => line.slice(0, width));
    return [[...down, POOLED].slice(0, height), [...across, POOLED].slice(0, width)];
  }

  function outlines() {
    const selected = new Set(explorer.selected);
    const boxes = members.flatMap((line, y) => line.flatMap((cell, x) => (cell.some((row) => selected.has(row)) ? [[x, y]] : [])));
    const corners = (axis, steps) => boxes.flatMap((box) => [...steps.map((step) => box[axis] + 0.47 * step), null]);
    const line = { color: "#d55e00", width: 2 };
    return { type: "scatter", mode: "lines", x: corners(0, [-1, 1, 1, -1, -1]), y: corners(1, [-1, -1, 1, 1, -1]), line, hoverinfo: "skip" };
  }

  function draw() {
    const [down, across] = tabulate();
    const longest = (names) => Math.min(Math.max(...names.map((name) => name.length)), TOUCH ? 18 : 32);
    const axis = (names, title, range) => ({
      title: { text: shorten(title, 40) }, range, showgrid: false, showline: false, fixedrange: true,
      tickvals: names.map((_, place) => place), ticktext: names.map((name) => shorten(name, longest(names))),
    });
    const totals = members.map((line) => line.reduce((sum, cell) => sum + cell.length, 0));
    const eachCell = (value) => members.map((line, y) => line.map((cell, x) => value(cell.length, x, y)));
    const isCrowded = across.length > 20;
    const brief = (size) => (isCrowded && size >= 1000 ? `${Math.round(size / 1000)}k` : String(size || ""));
    const heatmap = {
      type: "heatmap", zmin: 0, zmax: 1, xgap: 2, ygap: 2, showscale: false, textfont: { size: 12 }, hoverinfo: "text",
      colorscale: [[0, "#f7fafd"], [0.001, "#e1eef8"], [0.5, "#6baed6"], [1, "#08457e"]], texttemplate: "%{text}",
      z: eachCell((size, x, y) => size && Math.max(size / totals[y], 0.001)),
      text: eachCell(brief),
      hovertext: eachCell((size, x, y) =>
        `${shorten(down[y], 60)}\n${explorer.word} ${shorten(across[x], 60)}\n${number(size)} of ${number(totals[y])}`),
    };
    const digits = Math.max(...heatmap.text.flat().map((text) => text.length));
    const leastWidth = 60 + 7 * longest(down) + Math.max(7 * digits + 6, 22) * across.length;
    figure.classList.toggle("wide", leastWidth > 520);
    const xaxis = axis(across, explorer.word, [-0.5, across.length - 0.5]);
    xaxis.tickangle = explorer.numbered && longest(across) < 4 ? 0 : -60;
    const yaxis = axis(down, choice.name, [down.length - 0.5, -0.5]);
    const height = Math.max(300, 22 * down.length + 90 + 6 * longest(across));
    return { data: [heatmap, outlines()], layout: { xaxis, yaxis, height, leastWidth, dragmode: false } };
  }
  return { draw, clicked: ({ x, y }) => members[y][x] };
}
