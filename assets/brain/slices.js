// The viewer of volumes: slices and a glass brain. All those of a page share one crosshair.
window.VolumeViewer = (() => {
  const MNI_BOUNDS = [
    [-77, 77],
    [-111, 77],
    [-73, 85],
  ];
  // Who places the crosshair, whichever loads first: evidence outranks a ranking, that a plain map, and the user all.
  const CLAIM = { anatomy: 0, map: 1, ranking: 2, evidence: 3, user: 4 };
  const KEYS = {
    ArrowLeft: [0, -1],
    ArrowRight: [0, 1],
    ArrowDown: [1, -1],
    ArrowUp: [1, 1],
    PageDown: [2, -1],
    PageUp: [2, 1],
  };
  const { CHOSEN, drawAll } = BrainViewer;
  const viewerOf = new WeakMap(); // by element
  let shared = { page: null, point: null };

  function moveTo(point) {
    Object.assign(shared, { point, claim: CLAIM.user });
    drawAll();
  }

  document.addEventListener("click", ({ target }) => {
    if (!target.matches?.("button.peak")) return;
    const element = target.closest(".card").querySelector(".viewer");
    element.scrollIntoView({ block: "nearest" });
    viewerOf.get(element)?.choose(JSON.parse(target.dataset.place));
  });

  return class VolumeViewer extends BrainViewer {
    static async open(element, config) {
      const loaded = await Promise.all([config.anatomy, config.atlas, config.map].map(volumes.load));
      return () => new VolumeViewer(element, config, ...loaded);
    }

    constructor(element, config, anatomy, atlas, map) {
      super(element, config, atlas, map);
      const bounds = config.mni ? MNI_BOUNDS : anatomy.bounds();
      const step = config.mni ? 2 : Math.max(...bounds.map(([low, high]) => high - low)) / 100;
      Object.assign(this, {
        anatomy,
        lattice: new panes.Lattice(bounds, step),
        background: colouring.anatomy(anatomy),
      });
      viewerOf.set(element, this);
      this.build("Arrow and Page keys move the crosshair; with Shift, arrows turn it.");
      this.recolour();
      if (this.claimCrosshair()) drawAll();
      else this.draw();
    }

    get point() {
      return shared.point;
    }

    get arrangement() {
      return this.choice.arrangement === "montage" ? "montage" : "slices";
    }

    // Where the cortex can be drawn, a large glass brain would add nothing.
    get panes() {
      return this.config.mesh && this.config.arrangement === "large" ? "row" : this.config.arrangement;
    }

    // How good a reason this viewer has to place the crosshair.
    get claim() {
      if (this.selected) return CLAIM.user;
      if (this.scored) return this.config.low === undefined ? CLAIM.ranking : CLAIM.evidence;
      return this.map ? CLAIM.map : CLAIM.anatomy;
    }

    // The region with the highest score, among the supported ones if there are any.
    bestRegion() {
      if (!this.scored) return undefined;
      const { regions, opensOn } = this.config;
      if (opensOn) return regions.find(({ region }) => region === opensOn);
      const supported = regions.filter((region) => region.supported);
      return (supported.length ? supported : regions).reduce((a, b) =>
        colouring.sizeOf(this.config, b) > colouring.sizeOf(this.config, a) ? b : a,
      );
    }

    // Places the crosshair unless something with as good a claim already has. True if it did.
    claimCrosshair() {
      const page = [location.pathname, ...new URLSearchParams(location.search).getAll("r")].join();
      if (shared.page !== page) shared = { page, point: null, claim: -1 };
      const { claim } = this;
      if (claim <= shared.claim) return false;
      const region = this.selected ?? this.bestRegion();
      const point = (region && this.placeOf(region)) || this.map?.peak() || this.lattice.centre;
      Object.assign(shared, { point, claim });
      return true;
    }

    placeOf(region) {
      return region.x_mm == null ? this.atlas.centreOf(region.label) : [region.x_mm, region.y_mm, region.z_mm];
    }

    // True if the crosshair moved. A table, or a group's brain, may have regions that are not drawn.
    goToSelected() {
      const place = this.selected && this.placeOf(this.selected);
      if (place) moveTo(place);
      return Boolean(place);
    }

    recolour() {
      super.recolour();
      this.layout = panes.arrangements[this.arrangement === "montage" ? "montage" : this.panes](this.lattice);
      this.glassIsStale = true;
      if (this.layout.glass) this.renderGlass();
    }

    // Coarsely at once, so that dragging is smooth. Once it has rested, finely, in bands between which the page can react.
    renderGlass() {
      const box = this.layout.glass;
      const after = (delay, step) => (this.resting = setTimeout(() => this.layout.glass && step(), delay));
      const paintCoarsely = () => {
        this.glass ??= new GlassBrain(this.lattice, this.anatomy);
        if (!this.isTurned) this.glass.face(shared.point[0]);
        if (this.glassIsStale) this.glass.colour(this.colours);
        this.glassIsStale = false;
        this.glassImage = GlassBrain.blank(box, 0.35);
        this.glass.paint(this.glassImage, box, this.choice.opacity);
        after(180, () => paintFinely(GlassBrain.blank(box, 1.3), 0));
      };
      const paintFinely = (fine, row) => {
        const until = performance.now() + 40;
        for (; row < fine.height && performance.now() < until; row++) {
          this.glass.paint(fine, box, this.choice.opacity, row, row + 1);
        }
        if (row < fine.height) return after(0, () => paintFinely(fine, row));
        this.glassImage = fine;
        this.draw();
        this.element.dataset.settled = "true";
      };
      delete this.element.dataset.settled;
      clearTimeout(this.resting);
      if (this.glassImage) return paintCoarsely();
      after(0, () => {
        paintCoarsely(); // the slices come first
        this.draw();
      });
    }

    async save(format) {
      const isCoarse = () => this.layout.glass && !this.element.dataset.settled;
      while (isCoarse()) await new Promise((resolve) => setTimeout(resolve, 50));
      return super.save(format);
    }

    isOnGlass([x, y]) {
      const box = this.glass && this.layout.glass;
      return Boolean(box) && x >= box.x && x < box.x + box.width && y >= box.y && y < box.y + box.height;
    }

    placeAt(point) {
      if (this.isOnGlass(point)) return this.glass.place(this.layout.glass, ...point);
      return this.layout.slices.map((slice) => slice.place(shared.point, ...point)).find(Boolean);
    }

    press(event) {
      const point = this.sheet.pointOf(event);
      this.turning = this.isOnGlass(point) ? { from: point, moved: false } : null;
      if (this.turning) this.plot.setPointerCapture(event.pointerId);
      else this.hover(event);
    }

    hover(event) {
      const point = this.sheet.pointOf(event);
      const isPressed = event.buttons === 1;
      if (this.turning && isPressed) {
        const angles = this.dragged(point);
        return angles && this.turn(...angles);
      }
      const [place, onGlass] = [this.placeAt(point), this.isOnGlass(point)];
      this.plot.style.cursor = onGlass ? "grab" : "crosshair";
      if (place && isPressed && !onGlass) this.choose(place);
      else this.describe(place ?? shared.point);
    }

    release(event) {
      const place = this.turning && !this.turning.moved && this.placeAt(this.sheet.pointOf(event));
      this.turning = null;
      if (place) this.choose(place);
    }

    turn(yaw, pitch) {
      this.isTurned = true;
      this.glass.rotate(yaw, pitch);
      this.renderGlass();
      this.draw();
    }

    step(event) {
      if (!KEYS[event.key]) return;
      event.preventDefault();
      const [axis, sign] = KEYS[event.key];
      if (event.shiftKey && this.glass && axis < 2) this.turn(axis ? 0 : 0.2 * sign, axis ? -0.2 * sign : 0);
      else this.choose(shared.point.with(axis, shared.point[axis] + sign * this.lattice.step));
    }

    choose(wanted) {
      const place = this.lattice.inside(wanted);
      const name = this.regionAt(...place)?.region ?? null;
      if (name !== regionSelection.name) regionSelection.select(name, "slices", this.atlasKey);
      moveTo(place);
    }

    describe(place) {
      this.say(`${this.config.mni ? "MNI" : "World"} ${place.map(Math.round).join(", ")} mm`, place);
    }

    draw() {
      const started = performance.now();
      const follows = this.glass && this.layout.glass && !this.isTurned && !this.turning;
      if (follows && this.glass.face(shared.point[0])) this.renderGlass();
      const { sheet, layout } = this;
      sheet.begin(layout.height, this.colours.keys);
      layout.slices.forEach((slice, index) => this.drawSlice(slice, slice.depth === undefined || index === 0));
      if (layout.glass && this.glassImage) this.drawGlass(layout.glass);
      this.controls.show();
      this.describe(shared.point);
      this.element.dataset.drawMs = (performance.now() - started).toFixed(1);
    }

    drawSlice(slice, withSides) {
      const { sheet, config } = this;
      const { point } = shared;
      const { text, path } = Sheet;
      const image = (of, pixelAt) => new ImageData(new Uint8ClampedArray(of.sample(point, pixelAt).buffer), of.columns);
      const fine = slice.finer();
      const { opacity } = this.choice;
      sheet.paint(image(slice, this.background), slice, { smooth: true });
      if (this.mode === "voxels") sheet.paint(image(slice, this.colours.pixel), slice, { smooth: false, opacity });
      else sheet.paint(image(fine, this.colours.pixel), slice, { smooth: true, opacity });

      let labels;
      const around = (wanted) => {
        const chosen = config.regions.filter(wanted).map((region) => region.label);
        if (!chosen.length) return "";
        labels ??= fine.sample(point, (x, y, z) => this.atlas?.labelAt(x, y, z));
        return fine.outline(labels, new Set(chosen));
      };
      const { selected } = this;
      const depth = colouring.brief(Math.round(slice.depth ?? point[slice.through]));
      const passing = { "data-passing": "" };
      sheet.marks.append(
        path(
          around(() => this.mode === "atlas"),
          "#d9432b",
          0.6,
        ),
        path(
          around((region) => region.outlined),
          "#1c2733",
          1,
        ),
        path(
          around((region) => region === selected),
          CHOSEN,
          1.8,
          passing,
        ),
        path(slice.crosshair(point), CHOSEN, 0.7, { ...passing, opacity: 0.6 }),
        text(`${"xyz"[slice.through]} = ${depth}`, slice.x + slice.width / 2, slice.y + slice.height + 10),
      );
      if (!withSides) return;
      const y = Math.max(slice.y + Math.min(10, slice.height - 12), 9);
      sheet.marks.append(
        text(slice.sides[0], slice.x, y, "start"),
        text(slice.sides[1], slice.x + slice.width, y, "end"),
      );
    }

    drawGlass(box) {
      const { sheet, glass, lattice } = this;
      const { svg, text, path } = Sheet;
      sheet.paint(this.glassImage, box, { smooth: true });
      const [cx, cy] = glass.project(box, shared.point);
      const ring = { cx, cy, r: 4, fill: "none", stroke: CHOSEN, "stroke-width": 1.8, "data-passing": "" };
      const hint = text(
        `${GlassBrain.HALVES[glass.side + 1]}, see-through. Drag to turn.`,
        box.x + box.width,
        box.y + box.height - 3,
        "end",
        {
          "data-passing": "",
        },
      );
      sheet.marks.append(svg("circle", ring), hint);

      const [x, y] = [box.x + 28, box.y + box.height - 26];
      const centre = glass.project(box, lattice.centre);
      for (const [name, axis, sign] of [
        ["Left", 0, -1],
        ["Front", 1, 1],
        ["Top", 2, 1],
      ]) {
        const tip = glass.project(box, lattice.centre.with(axis, lattice.centre[axis] + sign * lattice.step));
        const [dx, dy] = tip.map((units, i) => (units - centre[i]) / glass.scale(box));
        sheet.marks.append(path(`M${x},${y}l${13 * dx},${13 * dy}`, Sheet.MUTED, 0.8));
        if (Math.hypot(dx, dy) > 0.3)
          sheet.marks.append(text(name, x + 20 * dx, y + 20 * dy + 4, "middle", { "font-size": 8.5 }));
      }
    }
  };
})();
