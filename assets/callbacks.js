// Dash's clientside callbacks.
(() => {
  const percent = (share) => `${(100 * share).toFixed(1)}%`;

  async function filterTable(search) {
    (await dash_ag_grid.getApiAsync("regions")).setGridOption("quickFilterText", search ?? "");
  }

  const shell = {
    goTo({ url }) {
      history.pushState({}, "", url);
      window.dispatchEvent(new PopStateEvent("popstate"));
      window.scrollTo(0, 0);
    },

    title(links) {
      const section = links?.find((link) => link.props.className === "current");
      document.title = section ? `${section.props.children} · Regionlens` : "Regionlens";
    },
  };

  const pages = {
    async tableFilled(rows, search) {
      await filterTable(search);
      regionSelection.followPage();
    },

    // The server is asked for rows only when a search begins or ends.
    searched(search, wasSearching) {
      filterTable(search);
      return Boolean(search) === wasSearching ? dash_clientside.no_update : Boolean(search);
    },

    // The details take room from the list, and must not hide the row that opened them.
    detailsShown() {
      requestAnimationFrame(() => {
        const row = document.querySelector(".by-evidence .chosen");
        const hidden = row && row.getBoundingClientRect().bottom - row.parentElement.getBoundingClientRect().bottom;
        if (hidden > 0) row.parentElement.scrollTop += hidden;
      });
    },

    foldClicked(click, figure) {
      if (click) regionSelection.select(figure.layout.meta.regions[click.points[0].y], "heat map");
    },

    // A dot on the brain carries its region's code, and a cell of the matrix stands for the region of its row.
    connectionClicked(click, figure) {
      const point = click?.points[0];
      const code = point && (point.customdata ?? figure.layout.meta?.regions[figure.data[0].y.indexOf(point.y)]);
      if (code) regionSelection.select(code, "plot");
    },

    // Writes controls' values to the address. `values` are those in the order of `names`; each may be a list or empty.
    address(names, values) {
      const parameters = new URLSearchParams(location.search);
      names.forEach((name, place) => {
        parameters.delete(name);
        for (const value of [values[place] ?? []].flat())
          if (value && value !== "(all)") parameters.append(name, value);
      });
      const query = parameters.toString();
      history.replaceState({}, "", query ? `${location.pathname}?${query}` : location.pathname);
    },

    // Keeps the changed fields of New analysis in the address.
    choiceChanged(values) {
      const { triggered } = dash_clientside.callback_context;
      if (triggered.length >= values.length) return; // the form has only just been drawn
      const choices = JSON.parse(new URLSearchParams(location.search).get("choices")) ?? {};
      for (const { prop_id, value } of triggered) {
        choices[prop_id.match(/"field":"(\w+)"/)?.[1] ?? "subjects"] = value ?? null;
      }
      pages.address(["choices"], [JSON.stringify(choices)]);
    },

    // Moves a study's threshold: returns the histograms, the ROC curve and a sentence. See `ThresholdFigures`.
    threshold(position, steps) {
      if (!steps) throw dash_clientside.PreventUpdate;
      const [cut, hits, falseAlarms] = [steps.cuts, steps.hits, steps.falseAlarms].map((values) => values[position]);
      const line = {
        type: "line",
        x0: cut,
        x1: cut,
        yref: "paper",
        y0: 0,
        y1: 1,
        line: { color: "#d55e00", width: 2 },
      };
      const point = {
        type: "scatter",
        mode: "markers",
        x: [falseAlarms],
        y: [hits],
        marker: { color: "#d55e00", size: 12 },
      };
      const count = (share, size) =>
        `${Math.round(share * size).toLocaleString("en")} of ${size.toLocaleString("en")} (${percent(share)})`;
      return [
        { data: steps.histograms.data, layout: { ...steps.histograms.layout, shapes: [line] } },
        { data: [...steps.curve.data, point], layout: steps.curve.layout },
        `Above ${Number(cut.toPrecision(3))}: hits ${count(hits, steps.sizes[0])}, false alarms ${count(falseAlarms, steps.sizes[1])}.`,
      ];
    },
  };

  window.dash_clientside = { ...window.dash_clientside, shell, pages };

  // Dash says nothing when the server is gone, which would leave a progress bar standing still.
  const plainFetch = window.fetch;
  let leftAt = -Infinity;
  window.addEventListener("beforeunload", () => (leftAt = performance.now()));
  window.fetch = async (address, options) => {
    if (!String(address).includes("_dash-update-component")) return plainFetch(address, options);
    const response = await plainFetch(address, options).catch((error) => error);
    // Leaving or reloading the page cuts requests short, which is no fault.
    if (response instanceof Error && performance.now() - leftAt < 5000) return new Promise(() => {});
    document.body.classList.toggle("unreachable", response instanceof Error);
    document.body.classList.toggle("unknown", response.status === 401);
    if (response instanceof Error) throw response;
    return response;
  };

  // The second click of a double-click would repeat the action, or land on whatever has been drawn in its place.
  document.addEventListener(
    "click",
    (event) => {
      if (event.detail < 2 || !event.target.closest?.(".button, summary")) return;
      event.preventDefault();
      event.stopPropagation();
    },
    { capture: true },
  );

  document.addEventListener("click", (event) => {
    if (event.target.matches?.("#toast .dismiss")) dash_clientside.set_props("toast", { children: null });
  });
})();
