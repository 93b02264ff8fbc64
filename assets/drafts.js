// Unsaved changes on a data set's page. They are kept as differences from what was shown, so that they outlast
// leaving the page, and saving them never undoes what another tab has saved.
(() => {
  const storageKey = (dataset) => `regionlens-draft-${dataset}`;
  const read = (dataset) => ({
    fields: {},
    cells: {},
    columns: {},
    ...JSON.parse(sessionStorage.getItem(storageKey(dataset))),
  });
  const isBlank = (value) => value == null || value.length === 0;
  const comparable = (value) => JSON.stringify(isBlank(value) ? null : value);
  const isEmpty = (draft) => Object.values(draft).every((part) => !Object.keys(part).length);
  const grid = (id) => (document.getElementById(id) ? dash_ag_grid.getApiAsync(id) : null);
  const COLUMN_PARTS = ["role", "region", "measure"];

  // Stores the draft, and shows or hides the bar that says there are unsaved changes.
  function keep(dataset, draft) {
    sessionStorage.setItem(storageKey(dataset), JSON.stringify(draft));
    if (!document.getElementById("unsaved")) return;
    dash_clientside.set_props("unsaved", { className: isEmpty(draft) ? "absent" : "row unsaved" });
  }

  function withCell(draft, { data, colId, value }) {
    draft.cells[data.file] = { ...draft.cells[data.file], [colId]: value ?? "" };
    return draft;
  }

  function withColumn(draft, { data }) {
    const { column, role, region, measure, shown_as } = data;
    if (COLUMN_PARTS.every((part) => (data[part] ?? "") === shown_as[part])) return draft;
    draft.columns[column] = { column, role, region, measure };
    return draft;
  }

  const drafts = {
    // `shown` has the data set's id, and each field's value as the server gave it.
    async restore(shown) {
      const draft = read(shown.dataset);
      for (const [field, value] of Object.entries(draft.fields)) {
        if (field in shown.fields) dash_clientside.set_props({ form: "data", field }, { value });
      }
      keep(shown.dataset, draft);
      (await grid("draft"))?.forEachNode((node) => {
        if (draft.cells[node.data.file]) node.setData({ ...node.data, ...draft.cells[node.data.file] });
      });
      (await grid("feature-columns"))?.forEachNode((node) => {
        if (draft.columns[node.data.column]) node.setData({ ...node.data, ...draft.columns[node.data.column] });
      });
      return true;
    },

    fieldChanged(values, ids, shown) {
      const draft = read(shown.dataset);
      const touched = dash_clientside.callback_context.triggered.map(({ prop_id }) => prop_id);
      if (touched.length === ids.length) return; // the form has only just been drawn
      ids.forEach(({ field }, place) => {
        if (!touched.some((name) => name.includes(`"field":"${field}"`))) return;
        if (comparable(values[place]) === comparable(shown.fields[field])) delete draft.fields[field];
        else draft.fields[field] = values[place] ?? null;
      });
      keep(shown.dataset, draft);
    },

    cellsChanged(changes, shown) {
      if (changes) keep(shown.dataset, changes.reduce(withCell, read(shown.dataset)));
    },

    columnsChanged(changes, shown) {
      if (!changes) return;
      const draft = read(shown.dataset);
      for (const { data } of changes) delete draft.columns[data.column];
      keep(shown.dataset, changes.reduce(withColumn, draft));
    },

    // The last cell that was edited may not have reported yet, so each row is compared with what it was.
    async save(clicks, shown) {
      if (!clicks.some(Boolean)) return;
      const draft = read(shown.dataset);
      const table = await grid("draft");
      const columns = await grid("feature-columns");
      columns?.stopEditing();
      columns?.forEachNode((node) => withColumn(draft, node));
      table?.stopEditing();
      table?.forEachNode(({ data }) => {
        for (const [colId, before] of Object.entries(data.shown_as)) {
          if ((data[colId] ?? "") !== before) withCell(draft, { data, colId, value: data[colId] });
        }
      });
      keep(shown.dataset, draft);
      dash_clientside.set_props("saving", { data: { ...draft, editor: Boolean(table), nonce: Math.random() } });
    },

    discard(clicks, shown) {
      if (!clicks) return;
      drafts.forget({ dataset: shown.dataset });
      dash_clientside.set_props("redraw", { data: Math.random() });
    },

    forget(saved) {
      if (saved) sessionStorage.removeItem(storageKey(saved.dataset));
    },
  };

  window.dash_clientside = { ...window.dash_clientside, drafts };
})();
