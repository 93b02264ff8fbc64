// The one selected region of a page, by name. Lists, the table, the slices and the heat map all follow it.
window.regionSelection = {
  name: null,
  atlas: "0", // one name may stand for other regions in another of the page's atlases

  // `origin` is what was clicked, and so needs no moving.
  select(name, origin, atlas = "0") {
    Object.assign(this, { name, atlas });
    for (const row of document.querySelectorAll(".rank-row[data-region]")) {
      row.classList.toggle("chosen", row.dataset.region === name && row.parentElement.dataset.atlas === atlas);
    }
    this.markHeatMap();
    if (origin !== "table") this.markTable();
    document.dispatchEvent(new CustomEvent("region-selected", { detail: { name, origin, atlas } }));
  },

  async markTable() {
    if (!document.getElementById("regions")) return;
    const grid = await dash_ag_grid.getApiAsync("regions");
    const row = this.name === null ? null : grid.getRowNode(this.name);
    if (!row) return grid.deselectAll();
    row.setSelected(true, true);
    if (row.displayed) grid.ensureNodeVisible(row, "middle");
  },

  markHeatMap() {
    const plot = document.querySelector("#folds .js-plotly-plot");
    if (!plot?.layout) return;
    const row = plot.layout.meta.regions.indexOf(this.name);
    const frame = { type: "rect", xref: "paper", x0: 0, x1: 1, y0: row - 0.5, y1: row + 0.5 };
    Plotly.relayout(plot, { shapes: row < 0 ? [] : [{ ...frame, line: { color: "#d55e00", width: 1.5 } }] });
  },
};

document.addEventListener("click", (event) => {
  const row = event.target.closest?.(".rank-row[data-region]");
  if (row) regionSelection.select(row.dataset.region, "list", row.parentElement.dataset.atlas);
});
