// The viewer of surfaces: each hemisphere from outside and inside, and any subcortex between them. All turn together.
// Its atlas and map are lines with a value for each vertex, so a vertex's place in them is (vertex, 0, 0).
window.SurfaceViewer = class SurfaceViewer extends BrainViewer {
  static ROW = 178; // a pane's height on the sheet, with its words
  static TURNS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
  static meshes = new WeakMap(); // by their points, which the viewers of a page share

  static async open(element, config) {
    const [points, faces, atlas, map] = await Promise.all(
      [config.points, config.faces, config.atlas, config.map].map(volumes.load),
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
  static arranged({ parts }) {
    const width = parts.voxels ? 245 : 300;
    const box = (x, row) => ({ x, y: row * SurfaceViewer.ROW, width, height: SurfaceViewer.ROW - 12 });
    const [left, right] = parts.voxels ? [0, panes.WIDTH - width] : [15, panes.WIDTH - width - 15];
    return [
      { part: "left", title: "Left, lateral", yaw: 0, ...box(left, 0) },
      { part: "left", title: "Left, medial", yaw: Math.PI, ...box(left, 1) },
      { part: "right", title: "Right, lateral", yaw: Math.PI, ...box(right, 0) },
      { part: "right", title: "Right, medial", yaw: 0, ...box(right, 1) },
      { part: "voxels", title: "Subcortex, from above", yaw: -Math.PI / 2, pitch: 1.2, ...box(width, 0.5), width: 150 },
    ].filter((pane) => parts[pane.part]);
  }

  // Coarsely while it is being turned, and finely once it has rested.
  render(detail = Sheet.DETAIL) {
    const isTurned = this.angles.some(Boolean);
    for (const pane of this.panes) {
      const [, length, height] = this.mesh.parts[pane.part].sizes;
      const scale = 0.48 * Math.min(pane.width / length, pane.height / (isTurned ? 0.9 * length : height));
      const axes = GlassBrain.axesOf({ yaw: pane.yaw + this.angles[0], pitch: (pane.pitch ?? 0) + this.angles[1] });
      const [columns, rows] = [pane.width, pane.height].map((units) => Math.round(detail * units));
      pane.picture = this.mesh.render(pane.part, axes, columns, rows, detail * scale);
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
    const words = { left: "Left hemisphere", right: "Right hemisphere", voxels: "Subcortex" };
    if (vertex < 0) this.controls.where.textContent = "";
    else this.say(words[this.mesh.partOf(vertex)], [vertex, 0, 0]);
  }

  draw() {
    const { sheet, mesh } = this;
    const pixels = Uint32Array.from({ length: mesh.count }, (_, vertex) => this.colours.pixel(vertex, 0, 0));
    sheet.begin(2 * SurfaceViewer.ROW + 4, this.colours.keys);
    for (const pane of this.panes) {
      sheet.paint(this.painted(pane.picture, pixels), pane, { smooth: true });
      const title = this.angles.some(Boolean) ? pane.title.split(",")[0] : pane.title;
      sheet.marks.append(Sheet.text(title, pane.x + pane.width / 2, pane.y + pane.height + 9));
    }
    const hint = Sheet.text("Drag to turn", panes.WIDTH / 2, 10, "middle", { "data-passing": "" });
    sheet.marks.append(hint);
    this.controls.show();
    this.describe(this.point);
  }

  painted({ width, height, vertex, light }, pixels) {
    const image = new ImageData(width, height);
    const outlines = this.outlines();
    const labelAt = (at) => (vertex[at] >= 0 ? this.atlas.values[vertex[at]] : 0);
    for (let at = 0; at < vertex.length; at++) {
      if (vertex[at] < 0) continue;
      const outline = outlines.size && outlines.get(labelAt(at));
      const reach = outline?.width;
      const isEdge =
        outline && [-reach, reach, -reach * width, reach * width].some((by) => labelAt(at + by) !== labelAt(at));
      const pixel = isEdge ? outline.pixel : pixels[vertex[at]];
      const cover = isEdge ? 1 : ((pixel >>> 24) / 255) * this.choice.opacity;
      for (let channel = 0; channel < 3; channel++) {
        const colour = ((pixel >>> (8 * channel)) & 255) * (0.62 + 0.42 * light[at]);
        image.data[4 * at + channel] = (1 - cover) * (238 + 5 * channel) * light[at] + cover * colour;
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
