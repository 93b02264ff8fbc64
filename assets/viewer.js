// The slice viewer. It takes over every element of class "viewer", from the description in its data-config
// (see dashboard/components/brain.py). All viewers of a page share one crosshair.
(() => {
  const MNI_BOUNDS = [
    [-79, 79],
    [-113, 79],
    [-73, 87],
  ];
  const SIGNED = [
    [0, "#b8f0ff"],
    [0.25, "#2c7fd6"],
    [0.5, "#3a3a3a"],
    [0.75, "#e8590c"],
    [1, "#ffe98a"],
  ];
  const SCORES = [
    [0, "#5a1a78"],
    [0.35, "#c43c4e"],
    [0.7, "#f98e09"],
    [1, "#fcf5a0"],
  ];
  const GREYS = slices.palette([
    [0, "#000000"],
    [1, "#c4c4c4"],
  ]);
  const MARGIN = { l: 10, r: 74, t: 20, b: 20 };
  // Who places the crosshair, whichever loads first: a ranking outranks a plain map, and the user both.
  const CLAIM = { anatomy: 0, map: 1, ranking: 2, user: 3 };
  const viewers = new Set();
  const choices = new Map(); // by viewer name, so that they outlast a change of readout
  let shared = { page: null, point: null };

  const plain = (text) => text.replace(/&/g, "&amp;").replace(/</g, "&lt;");
  const brief = (value) => String(Number(value.toPrecision(3)));

  function make(tag, properties = {}, ...children) {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children.filter(Boolean));
    return element;
  }

  function moveTo(point) {
    Object.assign(shared, { point, claim: CLAIM.user });
    drawAll();
  }

  function drawAll() {
    for (const viewer of viewers) viewer.element.isConnected ? viewer.draw() : viewer.close();
  }

  class Viewer {
    constructor(element, config, [anatomy, atlas, map]) {
      Object.assign(this, { element, config, anatomy, atlas, map });
      this.regions = new Map(config.regions.map((region) => [region.label, region]));
      this.scored = config.regions.some((region) => region.score !== undefined);
      this.topScore = Math.max(...config.regions.map((region) => region.score ?? 0), 0) || 1;
      this.lowScore = Math.min(...config.regions.map((region) => region.score ?? 0), 0.9 * this.topScore);
      this.choice = choices.get(config.name) ?? { mode: config.mode ?? "regions", regions: 0, voxels: 30 };
      if (config.threshold) this.choice.voxels = (100 * config.threshold) / this.limit;
      if (config.name) choices.set(config.name, this.choice);
      const bounds = config.mni ? MNI_BOUNDS : anatomy.bounds();
      const step = config.mni ? 2 : Math.max(...bounds.map(([low, high]) => high - low)) / 110;
      this.mosaic = new slices.Mosaic(bounds, step, config.compact);
      this.centre = bounds.map(([low, high]) => (low + high) / 2);
      this.atlasKey = String(config.atlasKey ?? 0);
      const page = [location.pathname, ...new URLSearchParams(location.search).getAll("r")].join();
      if (shared.page !== page) {
        shared = { page, point: null };
        regionSelection.name = null;
      }
      const claim = this.scored ? CLAIM.ranking : map ? CLAIM.map : CLAIM.anatomy;
      if (!shared.point || claim > shared.claim) Object.assign(shared, { point: this.start(), claim });
      this.build();
      this.resizing = new ResizeObserver(() => this.plot.clientWidth !== this.width && this.draw());
      this.resizing.observe(element);
      viewers.add(this);
      drawAll();
    }

    get mode() {
      if (this.config.mode === "atlas") return "atlas";
      return this.map && (this.choice.mode === "voxels" || !this.scored) ? "voxels" : "regions";
    }

    get limit() {
      return this.mode === "voxels" ? Math.max(this.map.quantile(0.998), this.config.threshold ?? 0) : this.topScore;
    }

    get threshold() {
      return ((this.choice[this.mode] ?? 0) / 100) * this.limit;
    }

    start() {
      const supported = this.config.regions.filter((region) => region.supported);
      const candidates = supported.length ? supported : this.config.regions;
      const best = this.scored && candidates.reduce((a, b) => (b.score > a.score ? b : a));
      return (best && this.placeOf(best)) || this.map?.peak() || this.centre;
    }

    placeOf(region) {
      return region.x_mm === undefined ? this.atlas.centreOf(region.label) : [region.x_mm, region.y_mm, region.z_mm];
    }

    close() {
      viewers.delete(this);
      this.resizing.disconnect();
      Plotly.purge(this.plot);
    }

    build() {
      const modeButton = (mode, text, available) => {
        const onclick = () => ((this.choice.mode = mode), this.draw());
        const title = available ? "" : "Choose one class to see its voxels";
        return make("button", { className: "button", value: mode, disabled: !available, title, onclick }, text);
      };
      this.modes =
        this.config.map !== undefined && this.scored
          ? [modeButton("regions", "Region scores", true), modeButton("voxels", "Voxel weights", this.map)]
          : [];
      const oninput = () => ((this.choice[this.mode] = Number(this.slider.value)), this.draw());
      this.slider = make("input", { type: "range", min: 0, max: 100, oninput });
      this.level = make("output");
      const tools = make(
        "div",
        { className: "row tools" },
        this.modes.length && make("div", { className: "modes" }, ...this.modes),
        make("label", { className: "grow" }, "Threshold", this.slider, this.level),
      );
      this.plot = make("div", { className: "slices", tabIndex: 0, role: "application" });
      this.plot.ariaLabel = "Brain slices. Arrow keys and Page Up and Down move the crosshair.";
      this.plot.onpointerdown = this.plot.onpointermove = (event) => this.point(event);
      this.plot.onpointerleave = () => this.describe(shared.point);
      this.plot.onkeydown = (event) => this.step(event);
      this.where = make("p", { className: "where grow" });
      const saving = ["svg", "png"].map((format) => {
        const button = make("button", { title: `Save as ${format.toUpperCase()}` }, format.toUpperCase());
        button.dataset.save = format;
        return button;
      });
      const marks = this.config.marks ?? "supported";
      const outlined = this.config.regions.some((region) => region.supported)
        ? `White outlines mark ${marks} regions. `
        : "";
      this.element.replaceChildren(
        ...(this.mode === "atlas" ? [] : [tools]),
        this.plot,
        make("div", { className: "row small" }, this.where, make("div", { className: "save" }, ...saving)),
        make("small", {}, `${outlined}Click, drag or use the arrow keys to move.`),
      );
    }

    point(event) {
      const box = this.plot.getBoundingClientRect();
      const column = (event.clientX - box.left - this.margin.l) / this.scale - 0.5;
      const row = (box.bottom - this.margin.b - event.clientY) / this.scale - 0.5;
      const place = this.mosaic.place(shared.point, column, row);
      if (place && event.buttons === 1) this.choose(place);
      else this.describe(place ?? shared.point);
    }

    step(event) {
      const keys = {
        ArrowLeft: [0, -1],
        ArrowRight: [0, 1],
        ArrowDown: [1, -1],
        ArrowUp: [1, 1],
        PageDown: [2, -1],
        PageUp: [2, 1],
      };
      if (!keys[event.key]) return;
      event.preventDefault();
      const [axis, sign] = keys[event.key];
      this.choose(shared.point.map((mm, own) => (own === axis ? mm + sign * this.mosaic.step : mm)));
    }

    choose(place) {
      const name = this.regionAt(...place)?.region ?? null;
      if (name !== regionSelection.name) regionSelection.select(name, "slices", this.atlasKey);
      moveTo(place);
    }

    regionAt(x, y, z) {
      return this.atlas ? this.regions.get(this.atlas.at(x, y, z)) : undefined;
    }

    describe(place) {
      const region = this.regionAt(...place);
      const parts = [`${this.config.mni ? "MNI" : "World"} ${place.map(Math.round).join(", ")} mm`, region?.region];
      if (this.mode === "voxels") parts.push(`value ${brief(this.map.at(...place))}`);
      else if (region?.score !== undefined) parts.push(`score ${brief(region.score)}`);
      if (region?.p_text) parts.push(`${region.supported ? "✓ supported" : "not supported"}, p = ${region.p_text}`);
      this.where.textContent = parts.filter(Boolean).join(" · ");
    }

    // Pictures, not heat maps: Plotly takes several times as long to colour the same pixels.
    image(colourAt, zsmooth) {
      return { type: "image", source: this.mosaic.picture(shared.point, colourAt), zsmooth };
    }

    background() {
      const { anatomy } = this;
      const top = anatomy.quantile(0.98);
      return this.image((x, y, z) => {
        const share = anatomy.at(x, y, z) / top;
        // A mean of contrast maps has both signs. Its 0 is drawn mid-grey, so that the brain's shape shows.
        return GREYS(anatomy.signed && share ? (1.1 + share) / 2 : share);
      }, "fast");
    }

    // The coloured picture, and a point that is not seen but carries the colour bar.
    overlay() {
      const { threshold, limit, config } = this;
      const voxels = this.mode === "voxels";
      const [colorscale, low] = voxels ? [SIGNED, -limit] : [SCORES, this.lowScore];
      const colour = slices.palette(colorscale, 0.92);
      const image = this.image((x, y, z) => {
        const region = voxels && !config.onlySupported ? undefined : this.regionAt(x, y, z);
        const value = voxels ? this.map.at(x, y, z) : region?.score;
        const shown = Math.abs(value) > threshold && (!config.onlySupported || region?.supported);
        return shown ? colour((value - low) / (limit - low)) : 0;
      }, false);
      const title = { text: voxels ? plain(config.mapTitle) : (config.legend ?? "Region score, %"), side: "right" };
      const colorbar = { title, thickness: 9, outlinewidth: 0, len: 0.92, xpad: 6, exponentformat: "e", nticks: 6 };
      const marker = { size: 0, opacity: 0, color: [low], cmin: low, cmax: limit, colorscale, colorbar };
      return [image, { type: "scatter", mode: "markers", x: [0], y: [0], marker }];
    }

    // The sides of each pane, and where it cuts.
    captions() {
      const { panes, size } = this.mosaic;
      const labels = panes.flatMap(({ across, up, through, left, bottom, sides }) => [
        [`<b>${sides[0]}</b>`, left, bottom + Math.max(size[up] - 4, 3), "middle right"],
        [`<b>${sides[1]}</b>`, left + size[across] - 1, bottom + Math.max(size[up] - 4, 3), "middle left"],
        [`${"xyz"[through]} = ${Math.round(shared.point[through])}`, left, bottom, "bottom right"],
      ]);
      const [text, x, y, textposition] = [0, 1, 2, 3].map((part) => labels.map((label) => label[part]));
      return { type: "scatter", mode: "text", text, x, y, textposition, cliponaxis: false };
    }

    shapes() {
      const { mosaic, config } = this;
      const whole = this.mode === "atlas";
      const labels = mosaic.sample(shared.point, (x, y, z) => this.atlas?.at(x, y, z));
      const around = (wanted) =>
        mosaic.outline(labels, new Set(config.regions.filter(wanted).map((region) => region.label)));
      const selected = regionSelection.atlas === this.atlasKey ? regionSelection.name : null;
      const paths = [
        [around((region) => whole || region.supported), whole ? "#ffb347" : "#fff", whole ? 0.7 : 1],
        [around((region) => region.region === selected), "#35e0c2", 2.2],
        [mosaic.crosshair(shared.point), "rgba(53,224,194,0.55)", 1],
      ];
      return paths.map(([path, color, width]) => ({ type: "path", path: path || "M0,0", line: { color, width } }));
    }

    draw() {
      const started = performance.now();
      const { mosaic, mode } = this;
      if (!(this.width = this.plot.clientWidth)) return;
      const room = this.width - MARGIN.l - (mode === "atlas" ? MARGIN.l : MARGIN.r);
      this.scale = Math.min(room / mosaic.width, 470 / mosaic.height);
      const spare = (room - this.scale * mosaic.width) / 2;
      const margin = { ...MARGIN, l: MARGIN.l + spare, r: this.width - MARGIN.l - room + spare, autoexpand: false };
      this.margin = margin;

      const traces = [this.background(), ...(mode === "atlas" ? [] : this.overlay()), this.captions()];
      const axis = (size) => ({ visible: false, range: [-0.5, size - 0.5], fixedrange: true, scaleanchor: false });
      const layout = {
        width: this.width,
        height: Math.max(150, Math.round(this.scale * mosaic.height) + margin.t + margin.b),
        margin: { ...margin, t: Math.max(margin.t, 150 - margin.b - this.scale * mosaic.height) },
        xaxis: axis(mosaic.width),
        yaxis: axis(mosaic.height),
        shapes: this.shapes(),
        title: { text: plain(this.config.title ?? ""), font: { size: 11 }, x: 0.5, y: 1, yanchor: "top", pad: { t: 5 } },
        font: { color: "#e8ecf0", size: 11, family: getComputedStyle(this.element).fontFamily },
        paper_bgcolor: "#000",
        plot_bgcolor: "#000",
        showlegend: false,
      };
      const drawn = Plotly.react(this.plot, traces, layout, { staticPlot: true });
      drawn.then(() => (this.element.dataset.drawMs = (performance.now() - started).toFixed(1)));

      this.modes.forEach((button) => (button.ariaPressed = String(button.value === mode)));
      this.slider.value = this.choice[mode] ?? 0;
      this.level.value = brief(this.threshold);
      this.describe(shared.point);
    }
  }

  document.addEventListener("region-selected", ({ detail: { name, origin, atlas } }) => {
    if (origin === "slices") return;
    for (const viewer of viewers) {
      const shows = viewer.element.isConnected && viewer.atlasKey === atlas;
      const region = shows && viewer.config.regions.find((own) => own.region === name);
      if (region) return moveTo(viewer.placeOf(region));
    }
  });

  async function mount(element) {
    const text = (element.mounted = element.dataset.config);
    const config = JSON.parse(text);
    try {
      const volumes = await Promise.all([config.anatomy, config.atlas, config.map].map(slices.load));
      if (element.mounted !== text) return;
      for (const viewer of viewers) if (viewer.element === element || !viewer.element.isConnected) viewer.close();
      new Viewer(element, config, volumes);
      const { name, atlas } = regionSelection;
      if (name) regionSelection.select(name, "slices", atlas); // for the new table and heat map
    } catch (error) {
      element.replaceChildren(make("p", { className: "notice error" }, `The slices cannot be shown: ${error.message}`));
    }
  }

  function mountAll() {
    for (const element of document.getElementsByClassName("viewer")) {
      if (element.mounted !== element.dataset.config) mount(element);
    }
  }

  new MutationObserver(mountAll).observe(document.body, {
    childList: true,
    subtree: true,
    attributeFilter: ["data-config"],
  });
  mountAll();
})();
