// The map, the tree and the matrix. Each is drawn anew from the explorer's level, colouring and selection.
// A view has `draw()`, which gives a figure; `clicked(point)`, which gives rows; and perhaps `position(row)`.
const MOST_NAMES = 30;
const POOLED = "(all others)";
// Where a cluster's number may stand, in pixels from its member.
const OFFSETS = [24, 44, 64].flatMap((length) =>
  [0, 1, 2, 3, 4, 5, 6, 7].map((turn) => [Math.cos, Math.sin].map((part) => length * part((turn * Math.PI) / 4))));

function least(items, cost) {
  const costs = items.map(cost);
  return items[costs.indexOf(Math.min(...costs))];
}

let revision = 0;
// Plotly keeps the zoom while `uirevision` stays, and forgets the dragged box when the others change.
const selecting = (view) => ({ dragmode: "select", uirevision: view, selectionrevision: ++revision, editrevision: revision });

function mapView(explorer, spec, chosen, figure) {
  const [xs, ys] = spec.planes[chosen].map((axis) => explorer.cells(axis.column));
  const position = (row) => (isBlank(xs[row]) || isBlank(ys[row]) ? null : [xs[row], ys[row]]);
  const drawn = explorer.rows.filter((row) => explorer.cells(spec.drawn)[row]);

  // Each number points at its cluster's most central member, from the emptiest spot nearby.
  function labels(clusters, width, height) {
    const scale = (values, pixels) => {
      const own = drawn.map((row) => values[row]);
      return pixels / (Math.max(...own) - Math.min(...own) || 1);
    };
    const [across, down] = [scale(xs, width), -scale(ys, height)];
    const pixel = (row) => [across * xs[row], down * ys[row]];
    const apart = ([x, y], [u, v]) => Math.hypot(x - u, y - v);
    const points = drawn.filter((_, place) => place % Math.ceil(drawn.length / 1000) === 0).map(pixel);
    const taken = [];
    return clusters.map(([group, rows]) => {
      const median = (axis) => rows.map((row) => pixel(row)[axis]).sort((a, b) => a - b)[rows.length >> 1];
      const middle = [median(0), median(1)];
      const central = least(rows, (row) => apart(pixel(row), middle));
      const spot = ([ax, ay]) => [pixel(central)[0] + ax, pixel(central)[1] + ay];
      const covered = (others, offset, reach) => others.filter((other) => apart(other, spot(offset)) < reach).length;
      const cost = (offset) => 50 * covered(taken, offset, 24) + covered(points, offset, 16) + Math.hypot(...offset) / 40;
      const [ax, ay] = least(OFFSETS, cost);
      taken.push(spot([ax, ay]));
      return {
        x: xs[central], y: ys[central], ax, ay, text: group.value, font: { size: 12, weight: 600 },
        showarrow: true, arrowhead: 0, arrowwidth: 1, arrowcolor: "#333333",
        bgcolor: "white", bordercolor: group.color, borderwidth: 2, borderpad: 1,
      };
    });
  }

  function draw() {
    const numbered = spec.hasClouds && explorer.colouring === explorer.level;
    const clusters = numbered ? explorer.split(drawn).filter(([group]) => group.color !== GREY) : [];
    const [xaxis, yaxis] = spec.planes[chosen].map((axis) => ({ title: { text: axis.title } }));
    const height = TOUCH ? 380 : 520;
    const annotations = labels(clusters.slice(0, TOUCH ? 12 : 24), 0.75 * figure.clientWidth, 0.75 * height);
    const layout = { xaxis, yaxis, annotations, height, ...selecting(chosen + 1) };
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
