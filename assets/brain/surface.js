// The viewer of surfaces: each hemisphere from outside and inside, above its deep structures. All turn together.
// Its atlas and map are lines with a value for each vertex, so a vertex's place in them is (vertex, 0, 0).
window.SurfaceViewer = class SurfaceViewer extends BrainViewer {
  static CORTEX = 144; // the height of a pane on the sheet
  static DEEP = 76;
  static WORDS = 13;
  static TURNS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
  static meshes = new WeakMap(); // by their points, which the viewers of a page share

  static async open(element, config) {
    const [points, faces, atlas, map] = await Promise.all(
      [
        config.mesh.points,
        config.mesh.faces,
        config.mesh.atlas ?? config.atlas,
        config.anatomy ? null : config.map,
      ].map(volumes.load),
    );
    if (!SurfaceViewer.meshes.has(points)) SurfaceViewer.meshes.set(points, new Mesh(points, faces));
    return () => new SurfaceViewer(element, config, SurfaceViewer.meshes.get(points), atlas, map);
  }

  constructor(element, config, mesh, atlas, map) {
    super(element, config, atlas, map);
    Object.assign(this, { mesh, panes: SurfaceViewer.arranged(mesh), angles: [0, 0] });
    this.build("Arrow keys turn it.");
    this.recolour();
    this.render();
  }

  // `yaw` is 0 for a view from the left. The subject's left is on the left.
  static arranged({ pieces }) {
    const { CORTEX, DEEP, WORDS } = SurfaceViewer;
    const hasDeep = pieces["left deep"] || pieces["right deep"];
    const height = hasDeep ? CORTEX : CORTEX + (DEEP + WORDS) / 2;
    const cortex = (column, row) => ({ x: 20 + 300 * column, y: row * (height + WORDS), width: 300, height });
    const deep = (column) => ({ x: 60 + 130 * column, y: 2 * (height + WORDS), width: 130, height: DEEP });
    return [
      { piece: "left", title: "Left, lateral", yaw: 0, ...cortex(0, 0) },
      { piece: "left", title: "Left, medial", yaw: Math.PI, ...cortex(0, 1) },
      { piece: "right", title: "Right, lateral", yaw: Math.PI, ...cortex(1, 0) },
      { piece: "right", title: "Right, medial", yaw: 0, ...cortex(1, 1) },
      { piece: "left deep", title: "Left deep, lateral", yaw: 0, ...deep(0) },
      { piece: "left deep", title: "Left deep, medial", yaw: Math.PI, ...deep(1) },
      { piece: "right deep", title: "Right deep, medial", yaw: 0, ...deep(2) },
      { piece: "right deep", title: "Right deep, lateral", yaw: Math.PI, ...deep(3) },
    ].filter((pane) => pieces[pane.piece]);
  }

  get arrangement() {
    return "cortex";
  }

  // Coarsely while it is being turned, and finely once it has rested.
  render(detail = Sheet.DETAIL) {
    const isTurned = this.angles.some(Boolean);
    for (const pane of this.panes) {
      const [, length, height] = this.mesh.pieces[pane.piece].sizes.map((mm) => Math.max(mm, 25));
      const scale = 0.49 * Math.min(pane.width / length, pane.height / (isTurned ? 0.9 * length : height));
      const axes = GlassBrain.axesOf({ yaw: pane.yaw + this.angles[0], pitch: this.angles[1] });
      const [columns, rows] = [pane.width, pane.height].map((units) => Math.round(detail * units));
      pane.picture = this.mesh.render(pane.piece, this.atlas?.values, axes, columns, rows, detail * scale);
    }
    this.draw();
    clearTimeout(this.resting);
    delete this.element.dataset.settled;
    if (detail < Sheet.DETAIL) this.resting = setTimeout(() => this.render(), 180);
    else this.element.dataset.settled = "true";
  }

  turn(yaw, pitch) {
    this.angles = [this.angles[0] + yaw, Math.min(1.57, Math.max(-1.57, this.angles[1] + pitch))];
    this.render(0.8);
  }

  vertexAt(event) {
    const [x, y] = this.sheet.pointOf(event);
    for (const { picture, ...pane } of this.panes) {
      const [across, down] = [(x - pane.x) / pane.width, (y - pane.y) / pane.height];
      if (across < 0 || across >= 1 || down < 0 || down >= 1) continue;
      const vertex =
        picture.vertex[Math.floor(down * picture.height) * picture.width + Math.floor(across * picture.width)];
      if (vertex >= 0) return vertex;
    }
  }

  // The vertex that is described when the pointer is elsewhere: one of the selected region, or else of the best.
  get point() {
    const size = (region) => colouring.sizeOf(this.config, region);
    const best = this.scored && this.config.regions.reduce((a, b) => (size(b) > size(a) ? b : a));
    const region = this.selected ?? best;
    if (this.clicked !== undefined && this.regionAt(this.clicked, 0, 0) === this.selected) return this.clicked;
    return region ? this.atlas.values.indexOf(region.label) : -1;
  }

  press(event) {
    this.turning = { from: this.sheet.pointOf(event), moved: false };
    this.plot.setPointerCapture(event.pointerId);
  }

  hover(event) {
    this.plot.style.cursor = "grab";
    if (!this.turning || event.buttons !== 1) return this.describe(this.vertexAt(event) ?? this.point);
    const angles = this.dragged(this.sheet.pointOf(event));
    if (angles) this.turn(...angles);
  }

  release(event) {
    const vertex = this.turning && !this.turning.moved ? this.vertexAt(event) : undefined;
    this.turning = null;
    if (vertex === undefined) return;
    this.clicked = vertex;
    regionSelection.select(this.regionAt(vertex, 0, 0)?.region ?? null, "surface", this.atlasKey);
  }

  step(event) {
    if (!SurfaceViewer.TURNS[event.key]) return;
    event.preventDefault();
    this.turn(...SurfaceViewer.TURNS[event.key].map((sign) => 0.2 * sign));
  }

  describe(vertex) {
    const words = {
      left: "Left cortex",
      right: "Right cortex",
      "left deep": "Left, deep",
      "right deep": "Right, deep",
    };
    if (vertex < 0) this.controls.where.textContent = "";
    else this.say(words[this.mesh.pieceOf(vertex)], [vertex, 0, 0]);
  }

  draw() {
    const { sheet, mesh } = this;
    const started = performance.now();
    const pixels = Uint32Array.from({ length: mesh.count }, (_, vertex) => this.colours.pixel(vertex, 0, 0));
    sheet.begin(2 * SurfaceViewer.CORTEX + SurfaceViewer.DEEP + 3 * SurfaceViewer.WORDS, this.colours.keys);
    for (const pane of this.panes) {
      sheet.paint(this.painted(pane.picture, pixels), pane, { smooth: true });
      const title = this.angles.some(Boolean) ? pane.title.split(",")[0] : pane.title;
      sheet.marks.append(Sheet.text(title, pane.x + pane.width / 2, pane.y + pane.height + 9));
    }
    const hint = Sheet.text("Drag to turn", panes.WIDTH / 2, 10, "middle", { "data-passing": "" });
    sheet.marks.append(hint);
    this.controls.show();
    this.describe(this.point);
    this.element.dataset.drawMs = (performance.now() - started).toFixed(1);
  }

  painted({ width, height, vertex, light }, pixels) {
    const image = new ImageData(width, height);
    const outlines = this.outlines();
    const labelAt = (at) => (vertex[at] >= 0 ? this.atlas?.values[vertex[at]] : undefined);
    const isBorder = (at) => [1, width].some((by) => (labelAt(at + by) ?? labelAt(at)) !== labelAt(at));
    for (let at = 0; at < vertex.length; at++) {
      if (vertex[at] < 0) continue;
      const outline = outlines.size && outlines.get(labelAt(at));
      const reach = outline?.width;
      const isEdge =
        outline && [-reach, reach, -reach * width, reach * width].some((by) => labelAt(at + by) !== labelAt(at));
      const pixel = isEdge ? outline.pixel : pixels[vertex[at]];
      const cover = isEdge ? 1 : ((pixel >>> 24) / 255) * this.choice.opacity;
      const shade = this.mode === "regions" && isBorder(at) ? 0.8 : 1;
      for (let channel = 0; channel < 3; channel++) {
        const colour = ((pixel >>> (8 * channel)) & 255) * (0.5 + 0.55 * light[at]);
        image.data[4 * at + channel] = shade * ((1 - cover) * (236 + 4 * channel) * light[at] + cover * colour);
      }
      image.data[4 * at + 3] = 255;
    }
    return image;
  }

  // The colour and width of each region's outline, by its label.
  outlines() {
    const outlines = new Map();
    for (const region of this.config.regions) {
      if (this.mode === "atlas") outlines.set(region.label, { pixel: 0xff2b43d9, width: 1 });
      if (region.outlined) outlines.set(region.label, { pixel: 0xff33271c, width: 1 });
    }
    if (this.selected) outlines.set(this.selected.label, { pixel: 0xff7a8500, width: 3 });
    return outlines;
  }
};
