// A brain's mesh, and pictures of it in which each pixel knows its vertex.
window.Mesh = class Mesh {
  static PIECES = ["left", "right", "left deep", "right deep"];
  static COLUMNS = 6;

  // The layouts of `points` and `faces` are described in dashboard/brains/meshes.py.
  constructor(points, faces) {
    [this.points, this.faces] = [points.values, Uint32Array.from(faces.values)];
    this.count = points.shape[0];
    this.pieces = Object.fromEntries(Mesh.PIECES.map((name, piece) => [name, this.extent(piece)]));
    this.normals = this.vertexNormals();
  }

  pieceOf(vertex) {
    return Mesh.PIECES[this.points[Mesh.COLUMNS * vertex + 3]];
  }

  // A piece's first and last vertex, its centre and half of its length; or null if the mesh lacks it.
  extent(piece) {
    const [low, high] = [Array(3).fill(Infinity), Array(3).fill(-Infinity)];
    let [first, last] = [-1, -1];
    for (let vertex = 0, at = 0; vertex < this.count; vertex++, at += Mesh.COLUMNS) {
      if (this.points[at + 3] !== piece) continue;
      if (first < 0) first = vertex;
      last = vertex;
      for (let axis = 0; axis < 3; axis++) {
        low[axis] = Math.min(low[axis], this.points[at + axis]);
        high[axis] = Math.max(high[axis], this.points[at + axis]);
      }
    }
    const sizes = high.map((mm, axis) => (mm - low[axis]) / 2);
    return first < 0 ? null : { first, last, centre: low.map((mm, axis) => mm + sizes[axis]), sizes };
  }

  vertexNormals() {
    const { points, faces } = this;
    const normals = new Float32Array(3 * this.count);
    for (let face = 0; face < faces.length; face += 3) {
      const [a, b, c] = [0, 1, 2].map((corner) => Mesh.COLUMNS * faces[face + corner]);
      for (let axis = 0; axis < 3; axis++) {
        const [i, j] = [(axis + 1) % 3, (axis + 2) % 3];
        const cross =
          (points[b + i] - points[a + i]) * (points[c + j] - points[a + j]) -
          (points[b + j] - points[a + j]) * (points[c + i] - points[a + i]);
        for (let corner = 0; corner < 3; corner++) normals[3 * faces[face + corner] + axis] += cross;
      }
    }
    return normals;
  }

  // One piece, seen along `axes` at `scale` pixels for each mm. Each pixel has a `vertex` (−1 for none) and a `light`.
  render(name, labels, axes, width, height, scale) {
    const picture = {
      width,
      height,
      vertex: new Int32Array(width * height).fill(-1),
      light: new Float32Array(width * height),
      depth: new Float32Array(width * height).fill(Infinity),
    };
    const screen = this.projected(this.pieces[name], axes, width, height, scale);
    this.fillTriangles(picture, screen, this.pieces[name], labels);
    return picture;
  }

  // For each vertex: its column, row and depth in the picture, and how brightly it is lit.
  projected({ first, last, centre }, { right, up, into }, width, height, scale) {
    const { points, normals } = this;
    const screen = new Float32Array(4 * this.count);
    const along = (axis, x, y, z) => axis[0] * x + axis[1] * y + axis[2] * z;
    for (let vertex = first, at = Mesh.COLUMNS * first; vertex <= last; vertex++, at += Mesh.COLUMNS) {
      const x = points[at] - centre[0];
      const y = points[at + 1] - centre[1];
      const z = points[at + 2] - centre[2];
      const [nx, ny, nz] = [normals[3 * vertex], normals[3 * vertex + 1], normals[3 * vertex + 2]];
      const length = Math.sqrt(nx * nx + ny * ny + nz * nz) || 1;
      const away = along(into, nx, ny, nz) / length;
      const upward = (-Math.sign(away) * along(up, nx, ny, nz)) / length;
      screen[4 * vertex] = width / 2 + scale * along(right, x, y, z);
      screen[4 * vertex + 1] = height / 2 - scale * along(up, x, y, z);
      screen[4 * vertex + 2] = along(into, x, y, z);
      screen[4 * vertex + 3] = 0.52 + 0.43 * Math.abs(away) + 0.13 * upward - 0.08 * points[at + 4];
    }
    return screen;
  }

  // A pixel takes a corner of the nearest triangle, so that labels are never blended.
  fillTriangles({ width, height, vertex, light, depth }, screen, { first, last }, labels) {
    const { faces } = this;
    for (let face = 0; face < faces.length; face += 3) {
      const a = faces[face];
      if (a < first || a > last) continue;
      const b = faces[face + 1];
      const c = faces[face + 2];
      const ax = screen[4 * a];
      const ay = screen[4 * a + 1];
      const bx = screen[4 * b] - ax;
      const by = screen[4 * b + 1] - ay;
      const cx = screen[4 * c] - ax;
      const cy = screen[4 * c + 1] - ay;
      const area = bx * cy - by * cx;
      const [left, right] = [
        Math.max(0, Math.ceil(ax + Math.min(0, bx, cx))),
        Math.min(width - 1, ax + Math.max(0, bx, cx)),
      ];
      const bottom = Math.min(height - 1, ay + Math.max(0, by, cy));
      for (let row = Math.max(0, Math.ceil(ay + Math.min(0, by, cy))); row <= bottom; row++) {
        for (let column = left; column <= right; column++) {
          const u = ((column - ax) * cy - (row - ay) * cx) / area;
          const v = ((row - ay) * bx - (column - ax) * by) / area;
          const w = 1 - u - v;
          const distance = w * screen[4 * a + 2] + u * screen[4 * b + 2] + v * screen[4 * c + 2];
          const at = row * width + column;
          if (!(u >= -1e-6 && v >= -1e-6 && w >= -1e-6 && distance < depth[at])) continue;
          depth[at] = distance;
          vertex[at] = this.chosenCorner(labels, a, b, c, w, u, v);
          light[at] = w * screen[4 * a + 3] + u * screen[4 * b + 3] + v * screen[4 * c + 3];
        }
      }
    }
  }

  // The nearest corner of those whose label has most weight, each counting by its nearness and its certainty.
  chosenCorner(labels, a, b, c, nearA, nearB, nearC) {
    if (labels && (labels[a] !== labels[b] || labels[a] !== labels[c])) {
      const [corners, nearness] = [
        [a, b, c],
        [nearA, nearB, nearC],
      ];
      const weights = corners.map((corner, i) => nearness[i] * this.points[Mesh.COLUMNS * corner + 5]);
      const vote = (corner) =>
        weights.reduce((sum, weight, i) => sum + weight * (labels[corners[i]] === labels[corner]), 0);
      [nearA, nearB, nearC] = corners.map((corner, i) => vote(corner) + 1e-6 * nearness[i]);
    }
    if (nearA > nearB && nearA > nearC) return a;
    return nearB > nearC ? b : c;
  }
};
