// A glass brain that can be turned. Each ray shows the strongest colour that it meets, under the lit cortex.
// From either side it shows only the near hemisphere, so that no region seems to lie in the other.
window.GlassBrain = class GlassBrain {
  static SURFACE = 128; // in the smoothed anatomy, of 255
  static HALVES = ["Left hemisphere", "Whole brain", "Right hemisphere"];
  static shells = new WeakMap(); // by anatomy, which the viewers of a page share

  constructor(lattice, anatomy) {
    this.lattice = lattice;
    this.turn = { yaw: 0, pitch: 0 }; // from the left
    if (!GlassBrain.shells.has(anatomy)) GlassBrain.shells.set(anatomy, this.smoothed(anatomy));
    this.shell = GlassBrain.shells.get(anatomy);
  }

  sampled(Type, valueAt) {
    const { lattice } = this;
    const [nx, ny, nz] = lattice.size;
    const values = new Type(nx * ny * nz);
    for (let i = 0, index = 0; i < nx; i++) {
      for (let j = 0; j < ny; j++) {
        const [x, y] = [lattice.mm(0, i), lattice.mm(1, j)];
        for (let k = 0; k < nz; k++) values[index++] = valueAt(x, y, lattice.mm(2, k));
      }
    }
    return values;
  }

  smoothed(anatomy) {
    const top = anatomy.quantile(0.98);
    const [, ny, nz] = this.lattice.size;
    const density = (value) => {
      if (anatomy.signed) return value === 0 ? 0 : 255;
      return (225 * value) / top;
    };
    const field = this.sampled(Uint8ClampedArray, (x, y, z) => density(anatomy.at(x, y, z)));
    for (const stride of [1, nz, ny * nz]) {
      const before = new Uint8Array(field.length + 2 * stride); // with an empty margin at either end
      before.set(field, stride);
      for (let i = 0; i < field.length; i++)
        field[i] = (before[i] + 2 * before[i + stride] + before[i + 2 * stride]) / 4;
    }
    return field;
  }

  colour({ pixel, strength }) {
    this.strengths = this.sampled(Float32Array, strength);
    this.pixelAt = pixel;
  }

  // Turns to the side on which this x lies. True if that is the other one.
  face(x) {
    const [before, offset] = [this.turn.yaw, x - this.lattice.centre[0]];
    if (Math.abs(offset) > this.lattice.step) this.turn = { yaw: offset > 0 ? Math.PI : 0, pitch: 0 };
    return this.turn.yaw !== before;
  }

  // The hemisphere that is shown: −1 for the left, 1 for the right, and 0 for both.
  get side() {
    const across = this.axes.into[0];
    return Math.abs(across) > 0.7 ? -Math.sign(across) : 0;
  }

  rotate(yaw, pitch) {
    this.turn = { yaw: this.turn.yaw + yaw, pitch: Math.min(1.57, Math.max(-1.57, this.turn.pitch + pitch)) };
  }

  // Unit vectors in the world: to the right of the picture, up it, and into it.
  static axesOf({ yaw, pitch }) {
    const [sy, cy, sp, cp] = [yaw, pitch].flatMap((angle) => [Math.sin(angle), Math.cos(angle)]);
    return { right: [-sy, -cy, 0], up: [cy * sp, -sy * sp, cp], into: [cy * cp, -sy * cp, -sp] };
  }

  get axes() {
    return GlassBrain.axesOf(this.turn);
  }

  // Sheet units for each cell.
  scale(box) {
    const longest = Math.max(...this.lattice.size);
    return Math.min(box.width / longest, box.height / (0.87 * longest)) * 0.99;
  }

  // Where a place in the world lies on the sheet.
  project(box, place) {
    const { centre, step } = this.lattice;
    const along = (axis) => axis.reduce((sum, part, i) => sum + (part * (place[i] - centre[i])) / step, 0);
    const { right, up } = this.axes;
    const scale = this.scale(box);
    return [box.x + box.width / 2 + scale * along(right), box.y + box.height / 2 - scale * along(up)];
  }

  // The coloured place, or else the cortex, that is seen at a point of the sheet.
  place(box, x, y) {
    const scale = this.scale(box);
    const ray = this.cast(this.axes, (x - box.x - box.width / 2) / scale, (box.y + box.height / 2 - y) / scale);
    return (ray.strongest ?? ray.surface)?.map((cell, axis) => this.lattice.mm(axis, Math.round(cell))) ?? null;
  }

  // An empty picture of the box, at `detail` pixels for each sheet unit.
  static blank(box, detail) {
    return new ImageData(Math.round(detail * box.width), Math.round(detail * box.height));
  }

  // Paints a picture of the box, or only its rows from `first` up to `last`.
  paint(image, box, opacity, first = 0, last = image.height) {
    const { width, height } = image;
    const { axes } = this;
    const scale = (width / box.width) * this.scale(box);
    const light = axes.into.map((part, i) => -0.96 * part + 0.24 * axes.up[i] - 0.14 * axes.right[i]);
    for (let row = first, at = 4 * first * width; row < last; row++) {
      for (let column = 0; column < width; column++, at += 4) {
        const ray = this.cast(axes, (column + 0.5 - width / 2) / scale, (height / 2 - row - 0.5) / scale);
        if (!ray.surface && !ray.strongest) continue;
        const lit = ray.surface ? this.lit(ray.surface, light) : 0.9;
        const pixel = ray.strongest ? this.pixelAt(...ray.strongest.map((cell, i) => this.lattice.mm(i, cell))) : 0;
        const cover = ((pixel >>> 24) / 255) * opacity * (1 - 0.35 * ray.depth);
        for (let channel = 0; channel < 3; channel++) {
          const colour = ((pixel >>> (8 * channel)) & 255) * (0.82 + 0.2 * lit);
          image.data[at + channel] = (1 - cover) * (150 + 10 * channel + (100 - 8 * channel) * lit) + cover * colour;
        }
        image.data[at + 3] = ray.surface ? 255 : 255 * cover;
      }
    }
  }

  // One ray, `u` cells right of the centre and `v` above it. Its `surface` and `strongest` are in cells, and `depth`
  // says how far the latter lies, from 0 to 1. What is near wins over what is far and a little stronger.
  cast({ right, up, into }, u, v) {
    const { size } = this.lattice;
    const { shell, strengths } = this;
    const start = size.map((cells, i) => (cells - 1) / 2 + u * right[i] + v * up[i]);
    let [near, far] = [-Infinity, Infinity];
    for (let i = 0; i < 3; i++) {
      const [a, b] = [(-0.49 - start[i]) / into[i], (size[i] - 0.51 - start[i]) / into[i]];
      near = Math.max(near, Math.min(a, b));
      far = Math.min(far, Math.max(a, b));
    }
    const ray = { surface: null, strongest: null, depth: 0 };
    const reach = Math.max(size[0], size[1], size[2]);
    const side = Math.abs(into[0]) > 0.7 ? -Math.sign(into[0]) : 0;
    let best = 0;
    for (let t = Math.ceil(near); t <= far; t++) {
      const x = start[0] + t * into[0];
      const y = start[1] + t * into[1];
      const z = start[2] + t * into[2];
      const cell = (((x + 0.5) | 0) * size[1] + ((y + 0.5) | 0)) * size[2] + ((z + 0.5) | 0);
      if (!ray.surface && shell[cell] > GlassBrain.SURFACE / 2 && this.density(x, y, z) > GlassBrain.SURFACE) {
        const [inner, outer] = [this.density(x, y, z), this.density(x - into[0], y - into[1], z - into[2])];
        const back = Math.min(1, (inner - GlassBrain.SURFACE) / Math.max(inner - outer, 1));
        ray.surface = [x - back * into[0], y - back * into[1], z - back * into[2]];
      }
      if (side * (x - (size[0] - 1) / 2) < -1) break;
      if (strengths[cell] > 0 && strengths[cell] * (0.8 - (0.4 * t) / reach) > best) {
        best = strengths[cell] * (0.8 - (0.4 * t) / reach);
        ray.strongest = [(x + 0.5) | 0, (y + 0.5) | 0, (z + 0.5) | 0];
        ray.depth = Math.min(1, Math.max(0, 0.3 + t / reach));
      }
    }
    return ray;
  }

  // The smoothed anatomy between its cells.
  density(x, y, z) {
    const [nx, ny, nz] = this.lattice.size;
    const [i, j, k] = [Math.floor(x), Math.floor(y), Math.floor(z)];
    let sum = 0;
    for (let corner = 0; corner < 8; corner++) {
      const a = i + (corner >> 2);
      const b = j + ((corner >> 1) & 1);
      const c = k + (corner & 1);
      if (a < 0 || b < 0 || c < 0 || a >= nx || b >= ny || c >= nz) continue;
      const weight = (1 - Math.abs(x - a)) * (1 - Math.abs(y - b)) * (1 - Math.abs(z - c));
      sum += weight * this.shell[(a * ny + b) * nz + c];
    }
    return sum;
  }

  // How squarely the surface faces the light, from 0 to 1.
  lit([x, y, z], light) {
    const dx = this.density(x - 0.6, y, z) - this.density(x + 0.6, y, z);
    const dy = this.density(x, y - 0.6, z) - this.density(x, y + 0.6, z);
    const dz = this.density(x, y, z - 0.6) - this.density(x, y, z + 0.6);
    return Math.max(0, (dx * light[0] + dy * light[1] + dz * light[2]) / (Math.hypot(dx, dy, dz) || 1));
  }
};
