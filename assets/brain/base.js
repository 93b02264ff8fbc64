// What viewers of volumes and of surfaces share: their choices, colours, controls and saved pictures.
// `config` is described in dashboard/components/brain.py.
window.BrainViewer = class BrainViewer {
  static CHOSEN = "#00857a";
  static SHOWN_SHARE = 0.1; // of a voxel map, at first
  static all = new Set();
  static choices = new Map(); // by viewer name, so that they outlast a change of readout

  static drawAll() {
    for (const viewer of BrainViewer.all) {
      if (viewer.element.isConnected) viewer.draw();
      else BrainViewer.all.delete(viewer);
    }
  }

  // Volumes open on the cortex, if their regions can be drawn there.
  static isOnCortex(config, choice = BrainViewer.choices.get(config.name)) {
    if (!config.mesh || !config.anatomy) return Boolean(config.mesh);
    return (choice?.arrangement ?? "cortex") === "cortex" && !(choice?.mode === "voxels" && config.map);
  }

  constructor(element, config, atlas, map) {
    Object.assign(this, { element, config, atlas, map, thresholds: {}, atlasKey: String(config.atlasKey ?? 0) });
    this.regions = new Map(config.regions.map((region) => [region.label, region]));
    this.scored = config.regions.some((region) => region.score !== undefined);
    this.choice = BrainViewer.choices.get(config.name) ?? { mode: config.mode ?? "regions", opacity: 0.95 };
    if (config.name) BrainViewer.choices.set(config.name, this.choice);
    BrainViewer.all.add(this);
  }

  get mode() {
    if (this.config.mode === "atlas") return "atlas";
    return this.map && (this.choice.mode === "voxels" || !this.scored) ? "voxels" : "regions";
  }

  get limit() {
    if (this.mode === "voxels") return Math.max(this.map.quantile(0.998), this.config.threshold ?? 0);
    return colouring.highest(this.config);
  }

  get threshold() {
    if (this.mode !== "voxels") return this.thresholds[this.mode] ?? 0;
    return this.thresholds.voxels ?? this.config.threshold ?? this.map.quantile(1 - BrainViewer.SHOWN_SHARE);
  }

  // The page's selected region, if it is one of this viewer's.
  get selected() {
    if (regionSelection.atlas !== this.atlasKey) return undefined;
    return this.config.regions.find(({ region }) => region === regionSelection.name);
  }

  regionAt(x, y, z) {
    return this.atlas ? this.regions.get(this.atlas.labelAt(x, y, z)) : undefined;
  }

  build(help) {
    this.plot = ViewerControls.make("div", { className: "slices", tabIndex: 0 });
    this.plot.setAttribute("role", "application");
    this.plot.setAttribute("aria-label", `The brain. ${help}`);
    this.plot.onpointerdown = (event) => this.press(event);
    this.plot.onpointermove = (event) => this.hover(event);
    this.plot.onpointerup = (event) => this.release(event);
    this.plot.onpointerleave = () => this.describe(this.point);
    this.plot.onkeydown = (event) => this.step(event);
    this.sheet = new Sheet(this.plot);
    this.controls = new ViewerControls(this);
    this.element.replaceChildren(this.controls.above, this.plot, ...this.controls.below);
  }

  // A choice made with the controls. A threshold comes as a share of the scale.
  set(name, value) {
    if (name === "threshold") this.thresholds[this.mode] = value * this.limit;
    else this.choice[name] = value;
    if (value === "cortex") this.choice.mode = "regions";
    if (BrainViewer.isOnCortex(this.config, this.choice) !== (this.arrangement === "cortex")) {
      return this.element.dispatchEvent(new CustomEvent("view-changed", { bubbles: true }));
    }
    this.recolour();
    this.draw();
  }

  recolour() {
    const { config, mode } = this;
    const isAllowed = (x, y, z) => !config.onlySupported || this.regionAt(x, y, z)?.supported;
    if (mode === "voxels") this.colours = colouring.voxels(config, this.map, this.threshold, this.limit, isAllowed);
    else if (mode === "atlas" || !this.scored) this.colours = colouring.none;
    else this.colours = colouring.regions(config, this.atlas, this.threshold);
  }

  // How far a drag that turns the brain has gone since the last call, in radians; null while it may still be a click.
  dragged(point) {
    const [dx, dy] = point.map((units, axis) => units - this.turning.from[axis]);
    if (!this.turning.moved && Math.hypot(dx, dy) < 3) return null;
    this.turning = { from: point, moved: true };
    return [dx / 90, dy / 90];
  }

  // The line under the picture: `where` in words, and what is there.
  say(where, place, region = this.regionAt(...place)) {
    const { brief } = colouring;
    const parts = [where];
    if (region) {
      parts.push(region.name && region.name !== region.region ? `${region.name} (${region.region})` : region.region);
    }
    if (this.mode === "voxels") parts.push(`value ${brief(this.map.at(...place))}`);
    else if (region?.score != null && this.config.unit) {
      parts.push(this.config.unit.replace("#", brief(region.score)));
    }
    if (region?.p_text) parts.push(`${region.supported ? "✓\u00a0supported" : "not supported"}, p = ${region.p_text}`);
    this.controls.where.textContent = parts.join(" · ");
  }

  async save(format) {
    const title = (this.mode === "voxels" && this.config.voxelTitle) || this.config.title || "Brain";
    const href = URL.createObjectURL(await this.sheet.file(format, title, this.colours.note));
    ViewerControls.make("a", { href, download: `${fileName(title)}.${format}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }
};
