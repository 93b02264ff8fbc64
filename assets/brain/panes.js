// Slices, and how they are arranged on a sheet that is 640 units wide. The subject's left is drawn on the left.
window.panes = (() => {
  const WIDTH = 640;
  const GAP = 14; // leaves room for a pane's coordinate
  const PLANES = {
    coronal: { across: 0, up: 2, through: 1, sides: "LR" },
    sagittal: { across: 1, up: 2, through: 0, sides: "PA" },
    axial: { across: 0, up: 1, through: 2, sides: "LR" },
  };

  // The places that are sampled: `size` cells of `step` mm along each axis.
  class Lattice {
    constructor(bounds, step) {
      this.step = step;
      this.origin = bounds.map(([low]) => low + step / 2);
      this.size = bounds.map(([low, high]) => Math.max(1, Math.round((high - low) / step)));
      this.centre = bounds.map(([low, high]) => (low + high) / 2);
    }

    mm(axis, cell) {
      return this.origin[axis] + cell * this.step;
    }

    inside(point) {
      return point.map((mm, axis) => Math.min(Math.max(mm, this.origin[axis]), this.mm(axis, this.size[axis] - 1)));
    }
  }

  // `scale` is in sheet units for each cell. A slice with a `depth` stays there; the others follow the crosshair.
  class Slice {
    constructor(lattice, plane, x, y, scale, depth) {
      Object.assign(this, PLANES[plane], { lattice, plane, x, y, scale, depth });
      [this.columns, this.rows] = [lattice.size[this.across], lattice.size[this.up]];
      [this.width, this.height] = [scale * this.columns, scale * this.rows];
    }

    // The same pane with twice as many cells each way, for the borders of regions.
    finer() {
      const { origin, size, step } = this.lattice;
      const bounds = origin.map((mm, axis) => [mm - step / 2, mm + (size[axis] - 0.5) * step]);
      return new Slice(new Lattice(bounds, step / 2), this.plane, this.x, this.y, this.scale / 2, this.depth);
    }

    // Whole numbers `valueAt(x, y, z)`, row by row from the top.
    sample(point, valueAt) {
      const values = new Uint32Array(this.columns * this.rows);
      const at = [...point];
      at[this.through] = this.depth ?? point[this.through];
      for (let row = 0; row < this.rows; row++) {
        at[this.up] = this.lattice.mm(this.up, this.rows - 1 - row);
        for (let column = 0; column < this.columns; column++) {
          at[this.across] = this.lattice.mm(this.across, column);
          values[row * this.columns + column] = valueAt(at[0], at[1], at[2]);
        }
      }
      return values;
    }

    // The place in the world at a point of the sheet, or null outside this pane.
    place(point, x, y) {
      const [column, row] = [Math.floor((x - this.x) / this.scale), Math.floor((y - this.y) / this.scale)];
      if (column < 0 || row < 0 || column >= this.columns || row >= this.rows) return null;
      const at = [...point];
      at[this.through] = this.depth ?? point[this.through];
      at[this.across] = this.lattice.mm(this.across, column);
      at[this.up] = this.lattice.mm(this.up, this.rows - 1 - row);
      return at;
    }

    // This and the next give SVG paths on the sheet.
    crosshair(point) {
      const { origin, step } = this.lattice;
      if (this.depth !== undefined && Math.abs(this.depth - point[this.through]) > step / 2) return "";
      const [u, v] = [this.across, this.up].map((axis) => this.scale * ((point[axis] - origin[axis]) / step + 0.5));
      return `M${this.x},${this.y + this.height - v}h${this.width}M${this.x + u},${this.y}v${this.height}`;
    }

    // The edges of the sampled labels that are in the set `wanted`.
    outline(labels, wanted) {
      const { columns, rows, scale } = this;
      const at = (column, row) =>
        column < 0 || row < 0 || column >= columns || row >= rows ? 0 : labels[row * columns + column];
      const isEdge = (a, b) => a !== b && (wanted.has(a) || wanted.has(b));
      const side = scale.toFixed(2);
      const parts = [];
      for (let row = 0; row <= rows; row++) {
        for (let column = 0; column <= columns; column++) {
          const corner = () => `M${(this.x + column * scale).toFixed(2)},${(this.y + row * scale).toFixed(2)}`;
          if (isEdge(at(column, row), at(column, row - 1))) parts.push(`${corner()}h${side}`);
          if (isEdge(at(column, row), at(column - 1, row))) parts.push(`${corner()}v${side}`);
        }
      }
      return parts.join("");
    }
  }

  // Each arrangement gives its `height`, its `slices`, and any box for the `glass` brain.

  function row(lattice) {
    const [nx, ny, nz] = lattice.size;
    const scale = Math.min((WIDTH - 2 * GAP) / (2 * nx + ny), 240 / Math.max(ny, nz));
    const left = (WIDTH - 2 * GAP - scale * (2 * nx + ny)) / 2;
    const height = scale * Math.max(ny, nz);
    const slices = [
      new Slice(lattice, "coronal", left, (height - scale * nz) / 2, scale),
      new Slice(lattice, "sagittal", left + scale * nx + GAP, (height - scale * nz) / 2, scale),
      new Slice(lattice, "axial", left + scale * (nx + ny) + 2 * GAP, (height - scale * ny) / 2, scale),
    ];
    return { slices, height: height + GAP };
  }

  function square(lattice) {
    const [nx, ny, nz] = lattice.size;
    const scale = Math.min((WIDTH - 8 * GAP) / (nx + ny), 430 / (ny + nz));
    const left = (WIDTH - 4 * GAP - scale * (nx + ny)) / 2;
    const [right, lower] = [left + scale * nx + 4 * GAP, scale * nz + GAP];
    const slices = [
      new Slice(lattice, "coronal", left, 0, scale),
      new Slice(lattice, "sagittal", right, 0, scale),
      new Slice(lattice, "axial", left, lower, scale),
    ];
    const glass = { x: right - 2 * GAP, y: lower, width: scale * ny + 4 * GAP, height: scale * ny + GAP };
    return { slices, glass, height: lower + scale * ny + GAP };
  }

  function large(lattice) {
    const [nx, ny, nz] = lattice.size;
    const height = 366;
    const scale = Math.min((height - 3 * GAP) / (2 * nz + ny), 170 / Math.max(nx, ny));
    const side = scale * Math.max(nx, ny);
    const centred = (cells) => WIDTH - (side + scale * cells) / 2;
    const slices = [
      new Slice(lattice, "coronal", centred(nx), 0, scale),
      new Slice(lattice, "sagittal", centred(ny), scale * nz + GAP, scale),
      new Slice(lattice, "axial", centred(nx), 2 * (scale * nz + GAP), scale),
    ];
    return { slices, glass: { x: 0, y: 0, width: WIDTH - side - GAP, height }, height };
  }

  function montage(lattice) {
    const [nx, ny, nz] = lattice.size;
    const count = Math.min(18, Math.ceil(nz / 4));
    const columns = Math.min(6, count);
    const scale = Math.min(WIDTH / columns / nx, 300 / ny);
    const slices = Array.from({ length: count }, (_, index) => {
      const depth = lattice.mm(2, Math.floor(nz * (0.1 + (0.84 * (index + 0.5)) / count)));
      const [x, y] = [((index % columns) + 0.5) * (WIDTH / columns), Math.floor(index / columns) * (scale * ny + GAP)];
      return new Slice(lattice, "axial", x - (scale * nx) / 2, y, scale, depth);
    });
    return { slices, height: slices.at(-1).y + scale * ny + GAP };
  }

  return { WIDTH, Lattice, arrangements: { row, square, large, montage } };
})();
