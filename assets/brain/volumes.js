// Volumes, as the server or a report holds them. World space is RAS in mm.
window.volumes = (() => {
  const fetched = new Map();

  class Volume {
    static labels = new Float32Array(8); // the tally of `labelAt`
    static weights = new Float32Array(8);

    // The layout is described in dashboard/brains/packing.py.
    constructor(buffer) {
      const all = new Float32Array(buffer);
      this.shape = [...all.subarray(0, 3)];
      this.affine = all.subarray(3, 15);
      this.inverse = all.subarray(15, 27);
      this.values = all.subarray(27);
      let [negatives, positives] = [0, 0];
      for (let i = 0; i < this.values.length; i++) {
        if (this.values[i] < 0) negatives++;
        else if (this.values[i] > 0) positives++;
      }
      this.signed = 9 * negatives > positives; // over a tenth of those that are not 0 are negative
    }

    // The value of the nearest voxel, or 0 outside.
    at(x, y, z) {
      const m = this.inverse;
      const i = Math.floor(m[0] * x + m[1] * y + m[2] * z + m[3] + 0.501);
      const j = Math.floor(m[4] * x + m[5] * y + m[6] * z + m[7] + 0.501);
      const k = Math.floor(m[8] * x + m[9] * y + m[10] * z + m[11] + 0.501);
      const shape = this.shape;
      if (i < 0 || j < 0 || k < 0 || i >= shape[0] || j >= shape[1] || k >= shape[2]) return 0;
      return this.values[(i * shape[1] + j) * shape[2] + k];
    }

    // Of the eight labels around a place, the one with most weight. Its borders are smooth, where `at` has steps.
    labelAt(x, y, z) {
      const { inverse: m, shape, values } = this;
      const u = m[0] * x + m[1] * y + m[2] * z + m[3];
      const v = m[4] * x + m[5] * y + m[6] * z + m[7];
      const w = m[8] * x + m[9] * y + m[10] * z + m[11];
      const [labels, weights] = [Volume.labels, Volume.weights];
      let [count, best] = [0, 0];
      for (let corner = 0; corner < 8; corner++) {
        const i = Math.floor(u) + (corner >> 2);
        const j = Math.floor(v) + ((corner >> 1) & 1);
        const k = Math.floor(w) + (corner & 1);
        const isInside = i >= 0 && j >= 0 && k >= 0 && i < shape[0] && j < shape[1] && k < shape[2];
        const label = isInside ? values[(i * shape[1] + j) * shape[2] + k] : 0;
        let slot = 0;
        while (slot < count && labels[slot] !== label) slot++;
        if (slot === count) [labels[count], weights[count++]] = [label, 0];
        weights[slot] += (1 - Math.abs(u - i)) * (1 - Math.abs(v - j)) * (1 - Math.abs(w - k));
        if (weights[slot] > weights[best]) best = slot;
      }
      return labels[best];
    }

    world(i, j, k) {
      const m = this.affine;
      return [0, 4, 8].map((row) => m[row] * i + m[row + 1] * j + m[row + 2] * k + m[row + 3]);
    }

    place(index) {
      const [, ny, nz] = this.shape;
      return this.world(Math.floor(index / (ny * nz)), Math.floor(index / nz) % ny, index % nz);
    }

    // A quantile of the sizes of the values that are not 0.
    quantile(share) {
      if (!this.sorted) {
        const sizes = this.values.slice();
        let count = 0;
        for (let i = 0; i < sizes.length; i++) if (sizes[i] !== 0) sizes[count++] = Math.abs(sizes[i]);
        this.sorted = sizes.slice(0, count).sort();
      }
      return this.sorted[Math.floor(share * (this.sorted.length - 1))] || 1;
    }

    // The share of its values, of those that are not 0, whose size is above `threshold`.
    shareAbove(threshold) {
      this.quantile(0); // which fills `sorted`
      const first = this.sorted.findIndex((size) => size > threshold);
      return first < 0 ? 0 : 1 - first / this.sorted.length;
    }

    peak() {
      let best = 0;
      for (let i = 1; i < this.values.length; i++) if (Math.abs(this.values[i]) > Math.abs(this.values[best])) best = i;
      return this.place(best);
    }

    // The place of the voxel with this value that is nearest to the centre of all such voxels.
    centreOf(value) {
      const places = [];
      this.values.forEach((voxelValue, index) => {
        if (voxelValue === value) places.push(this.place(index));
      });
      const mean = [0, 1, 2].map((axis) => places.reduce((sum, place) => sum + place[axis], 0) / places.length);
      const distance = (place) => Math.hypot(...place.map((mm, axis) => mm - mean[axis]));
      return places.reduce((best, place) => (distance(place) < distance(best) ? place : best), places[0]);
    }

    bounds() {
      const [i, j, k] = this.shape.map((size) => [-0.5, size - 0.5]);
      const corners = i.flatMap((a) => j.flatMap((b) => k.map((c) => this.world(a, b, c))));
      return [0, 1, 2].map((axis) => [Math.min, Math.max].map((end) => end(...corners.map((corner) => corner[axis]))));
    }
  }

  // "#id" names a volume that a report holds as base64.
  function load(address) {
    if (!address) return null;
    if (fetched.size > 24) fetched.clear();
    if (!fetched.has(address)) {
      const inline = address.startsWith("#") && document.getElementById(address.slice(1)).textContent;
      const volume = fetch(inline ? `data:application/gzip;base64,${inline}` : address).then(async (response) => {
        if (!response.ok) throw new Error((await response.json()).error);
        return new Volume(await new Response(response.body.pipeThrough(new DecompressionStream("gzip"))).arrayBuffer());
      });
      volume.catch(() => fetched.delete(address));
      fetched.set(address, volume);
    }
    return fetched.get(address);
  }

  return { load };
})();
