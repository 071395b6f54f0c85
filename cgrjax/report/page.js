// Draws each figure from the JSON beside it, and serves its buttons.
const axis = {
  automargin: true, zeroline: false, gridcolor: "#eef1f4", showline: true, linecolor: "#b9c1ca",
  title: { standoff: 10, font: { size: 14 } }, ticklabelstandoff: 3,
};
const template = {
  layout: {
    font: { family: "Helvetica, Arial, sans-serif", size: 13, color: "#27313c" },
    margin: { l: 10, r: 16, t: 24, b: 10 },
    xaxis: axis,
    yaxis: axis,
    hovermode: "closest",
    hoverlabel: { namelength: 0, bgcolor: "white", font: { color: "#27313c" }, align: "left" },
    legend: { itemsizing: "constant" },
    modebar: { bgcolor: "transparent", color: "#c5ccd3", activecolor: "#7d8893" },
    annotationdefaults: { showarrow: false },
  },
};
const config = { responsive: true, displaylogo: false, modeBarButtons: [["zoom2d", "pan2d", "resetScale2d"]] };
const breakLines = (key, value) => (typeof value === "string" ? value.replaceAll("\n", "<br>") : value);

async function draw(figure) {
  const plot = figure.querySelector(".plot");
  const specs = JSON.parse(figure.querySelector("script").textContent, breakLines);
  const buttons = figure.querySelectorAll("nav button");
  const show = (chosen) => {
    const { data, layout: { height = 320, ...layout } } = specs[chosen];
    buttons.forEach((button, place) => button.setAttribute("aria-pressed", place === chosen));
    plot.style.height = `${height}px`;
    return Plotly.newPlot(plot, data, { ...layout, template }, config);
  };
  buttons.forEach((button, place) => (button.onclick = () => show(place)));
  const filename = figure.querySelector("h2").textContent.toLowerCase().replace(/\W+/g, "-");
  for (const button of figure.querySelectorAll(".save")) {
    const format = button.value;
    const options = { format, filename, width: null, height: null, scale: format === "png" ? 3 : 1 };
    button.onclick = () => Plotly.downloadImage(plot, options);
  }
  await show(0);
}

(async () => {
  for (const figure of document.querySelectorAll("figure")) {
    await new Promise((resolve) => setTimeout(resolve)); // so that the page shows, and scrolls, meanwhile
    await draw(figure);
  }
  document.body.dataset.drawn = "yes";
})();
