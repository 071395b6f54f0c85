// Draws the page's panels from the top down, and lets it show and scroll meanwhile.
const VIEWS = { map: mapView, tree: treeView, matrix: matrixView };
const sheets = await unpackSheets(JSON.parse(document.querySelector("#cells").textContent));
const sections = [...document.querySelectorAll(".sheet")];
let explorer;

// A button in each row's first cell picks the sequences that the row is about.
function drawListing(section, sheet) {
  const { selects } = section.dataset;
  drawTable(section, sheet, (options) => {
    if (!selects) return;
    options.columns[0].createdCell = (cell, _, [row]) => {
      const value = String(sheet.columns[0].cells[row]);
      const cells = explorer.named(selects);
      const button = legendButton(value, {}, () => explorer.pick(explorer.rows.filter((own) => cells[own] === value)));
      cell.replaceChildren(Object.assign(button, { title: "Select its sequences" }));
    };
  });
}

const sequences = document.querySelector("#sequences");
if (sequences) explorer = new Explorer(sheets[sections.indexOf(sequences)]);
for (const panel of document.querySelectorAll("figure, .sheet:not(#sequences)")) {
  await new Promise((resolve) => setTimeout(resolve));
  if (panel.matches(".sheet")) drawListing(panel, sheets[sections.indexOf(panel)]);
  else {
    serveSaving(panel);
    await (panel.matches(".linked") ? explorer.link(panel, VIEWS[readJson(panel).kind]) : drawFixed(panel));
  }
}

// A matrix that needs the whole width changes that of its neighbour too.
const resizer = new ResizeObserver((changes) => changes.forEach(({ target }) => Plotly.Plots.resize(target)));
document.querySelectorAll(".plot").forEach((area) => resizer.observe(area));
document.body.dataset.drawn = "yes";
