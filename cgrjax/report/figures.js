// Plotly figures, with a switch between views, a legend that the keyboard reaches, and buttons to save them.
const TOUCH = matchMedia("(pointer: coarse), (max-width: 600px)").matches;
const AXIS = {
  automargin: true, zeroline: false, gridcolor: "#eef1f4", showline: true, linecolor: "#b9c1ca",
  title: { standoff: 10, font: { size: 14 } }, ticklabelstandoff: 3,
};
const TEMPLATE = {
  layout: {
    font: { family: "Helvetica, Arial, sans-serif", size: 13, color: "#27313c" },
    margin: { l: 10, r: 16, t: 28, b: 10 },
    xaxis: AXIS,
    yaxis: AXIS,
    hovermode: "closest",
    hoverlabel: { bgcolor: "white", font: { color: "#27313c" }, align: "left" },
    legend: { itemsizing: "constant" },
    modebar: { bgcolor: "transparent", color: "#9aa4ae", activecolor: "#0072b2" },
    annotationdefaults: { showarrow: false },
  },
};
const GLYPHS = { circle: "●", diamond: "◆", "triangle-up": "▲", square: "■", x: "✖", star: "★" };

// Plotly and DataTables read tags in their text, so all text passes through here on its way to them.
const escaped = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const forPlotly = (key, value) => (typeof value === "string" ? escaped(value).replaceAll("\n", "<br>") : value);
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const readJson = (parent) => JSON.parse(parent.querySelector(":scope > script").textContent);
const fileName = (panel) => panel.querySelector("h2").textContent.toLowerCase().replace(/\W+/g, "-");

// Draws {data, layout}, whose text is plain. Beside Plotly's own keys, the layout may give a `leastWidth`.
function plot(figure, spec, tools = ["zoom2d", "pan2d", "resetScale2d"]) {
  const { data, layout: { height = 320, leastWidth = 0, ...layout } } = JSON.parse(JSON.stringify(spec, forPlotly));
  for (const trace of data) trace.hovertemplate &&= `${trace.hovertemplate}<extra></extra>`;
  if (TOUCH) layout.dragmode = false; // or else a finger could not scroll past the figure
  const area = figure.querySelector(".plot");
  Object.assign(area.style, { height: `${height}px`, minWidth: `${leastWidth}px` });
  const config = { responsive: true, displaylogo: false, modeBarButtons: [tools], showTips: false };
  return Plotly.react(area, data, { ...layout, height, showlegend: false, template: TEMPLATE }, config);
}

function legendButton(name, { color, symbol = "square" }, onclick) {
  const button = element("button", { onclick });
  if (color) button.append(element("span", { textContent: GLYPHS[symbol], style: `color: ${color}`, ariaHidden: true }));
  button.append(name);
  return button;
}

// Calls `show` with the number of the view that the reader chooses, and at once with the first.
function serveViews(figure, show) {
  const buttons = figure.querySelectorAll("nav button");
  const choose = (chosen) => {
    buttons.forEach((button, place) => (button.ariaPressed = place === chosen));
    return show(chosen);
  };
  buttons.forEach((button, place) => (button.onclick = () => choose(place)));
  for (const menu of figure.querySelectorAll("nav select")) menu.onchange = () => choose(menu.selectedIndex);
  return choose(0);
}

// A saved figure gets Plotly's legend, since the page's own is outside it.
function serveSaving(figure) {
  for (const button of figure.querySelectorAll(".save")) {
    button.onclick = () => {
      const { data, layout, clientWidth, clientHeight } = figure.querySelector(".plot");
      const showlegend = data.some((trace) => trace.showlegend);
      const size = { width: Math.max(clientWidth, 700), height: clientHeight, scale: button.value === "png" ? 3 : 1 };
      const options = { format: button.value, filename: fileName(figure), ...size };
      return Plotly.downloadImage({ data, layout: { ...layout, showlegend } }, options);
    };
  }
}

// A slider through the view's `steps`, each of which changes its first trace.
function stepper({ steps, data }, redraw) {
  const slider = element("input", { type: "range", min: 0, max: steps.length - 1, value: 0, ariaLabel: "Step" });
  const name = element("output", { textContent: steps[0].name });
  slider.oninput = () => {
    name.textContent = steps[slider.value].name;
    Object.assign(data[0], steps[slider.value].trace);
    return redraw();
  };
  const move = (by) => () => {
    slider.stepUp(by);
    slider.oninput();
  };
  Object.assign(data[0], steps[0].trace);
  return [legendButton("Previous", {}, move(-1)), slider, legendButton("Next", {}, move(1)), name];
}

function drawFixed(figure) {
  const views = readJson(figure);
  return serveViews(figure, (chosen) => {
    const { data, layout, steps } = views[chosen];
    const redraw = () => plot(figure, { data, layout });
    const toggles = data.filter((trace) => trace.showlegend).map((trace) => {
      const button = legendButton(trace.name, { ...trace.line, ...trace.marker }, () => {
        button.ariaPressed = trace.visible = trace.visible === false;
        return redraw();
      });
      button.ariaPressed = trace.visible !== false;
      return button;
    });
    figure.querySelector(".legend").replaceChildren(...(steps ? stepper(views[chosen], redraw) : toggles));
    return redraw();
  });
}
