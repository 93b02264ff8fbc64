// The one selected region of a page, by its code. Lists, the table, the brain, the heat map and the address follow it.
window.regionSelection = {
  name: null,
  atlas: "0", // one name may stand for other regions in another of the page's atlases
  tablesReady: new WeakMap(),

  get isInAddress() {
    return Boolean(document.querySelector(".region-details, #compared"));
  },

  // `origin` is what was clicked, and so needs no moving.
  select(name, origin, atlas = "0") {
    Object.assign(this, { name, atlas });
    this.mark(origin);
    if (this.isInAddress) dash_clientside.pages.address(["region", "atlas"], [name, name && atlas !== "0" && atlas]);
    if (document.querySelector(".region-details")) dash_clientside.set_props("chosen-region", { data: name });
    document.dispatchEvent(new CustomEvent("region-selected", { detail: { name, origin, atlas } }));
  },

  // For parts of a page that have just been drawn. A result's or a comparison's selection is in its address.
  followPage() {
    const address = new URLSearchParams(location.search);
    const page = [location.pathname, ...address.getAll("r")].join();
    if (this.isInAddress) Object.assign(this, { name: address.get("region"), atlas: address.get("atlas") ?? "0" });
    else if (page !== this.page) this.name = null;
    this.page = page;
    this.mark();
  },

  mark(origin) {
    for (const row of document.querySelectorAll(".rank-row[data-region]")) {
      const list = row.parentElement;
      const isChosen = row.classList.toggle(
        "chosen",
        row.dataset.region === this.name && list.dataset.atlas === this.atlas,
      );
      if (isChosen && origin !== "list") list.scrollTop = row.offsetTop - 3 * row.offsetHeight;
    }
    this.markHeatMap();
    this.markTable(origin);
  },

  async markTable(origin) {
    if (!document.getElementById("regions")) return;
    const grid = await dash_ag_grid.getApiAsync("regions");
    // Dash hands the grid out before its own handlers know of it, and they would fail on a selection made so early.
    if (!this.tablesReady.has(grid)) {
      this.tablesReady.set(grid, new Promise((resolve) => (window.requestIdleCallback ?? setTimeout)(resolve)));
    }
    await this.tablesReady.get(grid);
    if (grid.isDestroyed()) return;
    const row = this.name === null ? null : grid.getRowNode(this.name);
    if (!row) return grid.deselectAll();
    row.setSelected(true, true);
    if (row.displayed && origin !== "table") grid.ensureNodeVisible(row, "middle");
  },

  markHeatMap() {
    const plot = document.querySelector("#folds .js-plotly-plot");
    if (!plot?.layout?.meta) return;
    const row = plot.layout.meta.regions.indexOf(this.name);
    if (row < 0 && !plot.layout.shapes?.length) return;
    const frame = { type: "rect", xref: "paper", x0: 0, x1: 1, y0: row - 0.5, y1: row + 0.5 };
    Plotly.relayout(plot, { shapes: row < 0 ? [] : [{ ...frame, line: { color: "#00857a", width: 1.5 } }] });
  },
};

window.dashAgGridFunctions = {
  // The table reports our own marks too, and late. Following those would throw a moving crosshair back.
  rowSelected({ source, selectedNodes: [row] }) {
    if (row && ["rowClicked", "spaceKey"].includes(source)) regionSelection.select(row.data.region, "table");
  },
};

document.addEventListener("click", (event) => {
  const row = event.target.closest?.(".rank-row[data-region]");
  if (row) regionSelection.select(row.dataset.region, "list", row.parentElement.dataset.atlas);
  if (event.target.matches?.(".region-details .dismiss")) regionSelection.select(null, "details");
});

document.addEventListener("keydown", (event) => {
  const isInMenu = event.target.closest?.("input, .field, [role=listbox], [role=dialog]");
  if (event.key === "Escape" && regionSelection.name && !isInMenu) regionSelection.select(null, "details");
});
