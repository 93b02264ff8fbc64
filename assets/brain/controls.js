// A viewer's buttons, sliders and typed coordinates.
window.ViewerControls = class ViewerControls {
  static make(tag, properties = {}, ...children) {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children.filter(Boolean));
    return element;
  }

  constructor(viewer) {
    const { make } = ViewerControls;
    const { config } = viewer;
    Object.assign(this, { viewer, buttons: [], sliders: {} });
    const isFull = config.arrangement !== "row";
    const hasPlaces = isFull && Boolean(viewer.lattice);
    const modes = [
      ["regions", config.regionButton],
      ["voxels", config.voxelButton, config.map ? "" : "Choose one class to see its map"],
    ];
    const views = [...(config.mesh ? [["cortex", "Cortex"]] : []), ["slices", "Slices"], ["montage", "Montage"]];
    const hasThreshold = viewer.mode !== "atlas" && config.low === undefined && !config.regionKeys;
    this.above = make(
      "div",
      { className: "row tools" },
      config.voxelTitle && config.voxelButton && viewer.scored && !config.mode && this.choices("mode", modes),
      isFull && config.anatomy && this.choices("arrangement", views),
      hasThreshold && this.slider("threshold", "Threshold"),
      isFull && this.slider("opacity", "Opacity"),
    );

    this.coordinates = hasPlaces ? [0, 1, 2].map((axis) => this.coordinate(axis)) : [];
    this.where = make("p", { className: "where grow" });
    this.note = make("small", { className: "note" });
    const typed = this.coordinates.map((input, axis) => make("label", {}, "xyz"[axis], input));
    const saving = ["svg", "png"].map((format) =>
      make(
        "button",
        { title: `Save as ${format.toUpperCase()}`, onclick: () => viewer.save(format) },
        format.toUpperCase(),
      ),
    );
    const place = hasPlaces && make("div", { className: "coordinates" }, ...typed);
    this.below = [
      this.note,
      make("div", { className: "row small" }, place, this.where, make("div", { className: "save" }, ...saving)),
    ];
  }

  // `options` are each a value, its words, and any reason why it cannot be chosen.
  choices(name, options) {
    const buttons = options.map(([value, text, obstacle = ""]) => {
      const onclick = () => this.viewer.set(name, value);
      const properties = { className: "button", name, value, disabled: Boolean(obstacle), title: obstacle, onclick };
      return ViewerControls.make("button", properties, text);
    });
    this.buttons.push(...buttons);
    return ViewerControls.make("div", { className: "modes" }, ...buttons);
  }

  slider(name, text) {
    const oninput = (event) => this.viewer.set(name, event.target.value / 100);
    this.sliders[name] = ViewerControls.make("input", { type: "range", min: 0, max: 100, oninput });
    return ViewerControls.make("label", { className: `grow ${name}` }, text, this.sliders[name]);
  }

  coordinate(axis) {
    const onchange = ({ target }) => {
      const mm = Number(target.value.replace("−", "-").replace(",", "."));
      const { point } = this.viewer;
      const isInvalid = !target.value.trim() || !Number.isFinite(mm);
      target.setAttribute("aria-invalid", isInvalid);
      if (isInvalid) return;
      this.viewer.choose(point.with(axis, mm));
      target.value = Math.round(this.viewer.point[axis]); // it stops at the edge of the brain
    };
    const input = ViewerControls.make("input", { className: "plain", size: 4, autocomplete: "off", onchange });
    input.setAttribute("aria-label", `${"xyz"[axis]} in mm`);
    return input;
  }

  show() {
    const { viewer } = this;
    for (const button of this.buttons) button.setAttribute("aria-pressed", button.value === viewer[button.name]);
    if (this.sliders.threshold) this.sliders.threshold.value = (100 * viewer.threshold) / viewer.limit;
    if (this.sliders.opacity) this.sliders.opacity.value = 100 * viewer.choice.opacity;
    this.coordinates.forEach((input, axis) => {
      if (input === document.activeElement) return;
      input.value = Math.round(viewer.point[axis]);
      input.removeAttribute("aria-invalid");
    });
    this.note.textContent = viewer.colours.note;
  }
};
