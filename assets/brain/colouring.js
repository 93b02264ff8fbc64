// What colour a place has, and the key that says so. Colour goes to what is supported; the rest fades.
// A pixel is 0xAABBGGRR, or 0 for nothing.
window.colouring = (() => {
  const WARM = ["#fed976", "#fd9a3c", "#ec4d2b", "#b8143c", "#640a3c"];
  const WARM_FROM_ZERO = ["#fff7e0", ...WARM];
  const SLATE = ["#e9eef4", "#7f98b5"];
  const SIGNED = ["#053061", "#2f7dba", "#9ccbe3", "#f7f7f7", "#f7b394", "#cf4e42", "#67001f"];
  const FADES_BELOW = 0.12; // of the scale

  const brief = (value) => String(Number(value.toPrecision(3))).replace(/^-/, "−");
  const clamp = (share) => Math.min(1, Math.max(0, share));
  const withAlpha = (pixel, alpha) => ((Math.round(255 * clamp(alpha)) << 24) | (pixel & 0xffffff)) >>> 0;

  // A function from 0…1 to a pixel, through evenly spaced "#rrggbb" stops.
  function palette(stops) {
    const table = Uint32Array.from({ length: 256 }, (_, level) => {
      const place = (level / 255) * (stops.length - 1);
      const lower = Math.min(Math.floor(place), stops.length - 2);
      const [a, b, share] = [stops[lower], stops[lower + 1], place - lower];
      const channel = (i) =>
        Math.round((1 - share) * parseInt(a.slice(i, i + 2), 16) + share * parseInt(b.slice(i, i + 2), 16));
      return (255 << 24) | (channel(5) << 16) | (channel(3) << 8) | channel(1);
    });
    return (share) => table[Math.round(255 * clamp(share))];
  }

  // Light greys on nothing. A mean of contrast maps has both signs, and its 0 is mid-grey so that its shape shows.
  function anatomy(volume) {
    const grey = palette(["#555555", "#f2f2f2"]);
    const top = volume.quantile(0.98);
    return (x, y, z) => {
      const share = volume.at(x, y, z) / top;
      if (volume.signed) return share ? grey(0.7 + 0.3 * share) : 0;
      return withAlpha(grey(share), 8 * (share - 0.05));
    };
  }

  const sizeOf = (config, region) => (config.signed ? Math.abs(region.score ?? 0) : (region.score ?? 0));
  const highest = (config) =>
    config.high || Math.max(...config.regions.map((region) => sizeOf(config, region)), 0) || 1;

  // Each colouring has `pixel(x, y, z)`; `strength(x, y, z)` from 0 to 1, for the glass brain; `keys`; and a `note`.

  function regions(config, atlas, threshold) {
    if (config.signed) return signedRegions(config, atlas, threshold);
    const high = highest(config);
    const stops = config.low === undefined ? WARM_FROM_ZERO : WARM;
    const low = config.low ?? 0;
    const [warm, slate] = [palette(stops), palette(SLATE)];
    const [pixels, strengths] = [new Map(), new Map()];
    for (const { label, score, supported } of config.regions) {
      if (score <= threshold || (config.onlySupported && !supported)) continue;
      const share = (score - low) / (high - low);
      const faded = config.tested && !supported;
      const alpha = config.low === undefined ? share / FADES_BELOW : 1;
      pixels.set(label, withAlpha(faded ? slate(share) : warm(share), faded ? Math.min(alpha, 0.75) : alpha));
      strengths.set(label, faded ? 0.02 + 0.1 * share : 0.15 + 0.85 * share);
    }
    const split = config.tested && !config.onlySupported;
    const keys = [{ stops, low, high, title: split ? `${config.legend}: supported` : config.legend }];
    if (split) keys.push({ stops: SLATE, low, high, title: "Not supported" });
    return {
      pixel: (x, y, z) => pixels.get(atlas.labelAt(x, y, z)) ?? 0,
      strength: (x, y, z) => strengths.get(atlas.at(x, y, z)) ?? 0,
      keys: config.regionKeys ?? keys,
      note: [config.note, threshold > 0 && `Regions under ${brief(threshold)} are hidden.`].filter(Boolean).join(" "),
    };
  }

  function signedRegions(config, atlas, threshold) {
    const high = highest(config);
    const colour = palette(SIGNED);
    const shares = new Map(
      config.regions
        .filter(({ score }) => Math.abs(score) > threshold)
        .map(({ label, score }) => [label, score / high]),
    );
    const shareAt = (x, y, z) => shares.get(atlas.labelAt(x, y, z)) ?? 0;
    return {
      pixel(x, y, z) {
        const share = shareAt(x, y, z);
        return share && withAlpha(colour((share + 1) / 2), Math.abs(share) / FADES_BELOW);
      },
      strength: (x, y, z) => Math.abs(shareAt(x, y, z)),
      keys: [{ stops: SIGNED, low: -high, high, title: config.legend, hidden: threshold }],
      note: [config.note, threshold > 0 && `Sizes under ${brief(threshold)} are hidden.`].filter(Boolean).join(" "),
    };
  }

  function voxels(config, map, threshold, high, isAllowed) {
    const [stops, low] = config.positive ? [WARM_FROM_ZERO, 0] : [SIGNED, -high];
    const colour = palette(stops);
    const shown = (x, y, z) => {
      const value = map.at(x, y, z);
      return Math.abs(value) > threshold && isAllowed(x, y, z) ? value : 0;
    };
    const share = `${Math.round(100 * map.shareAbove(threshold))}%`;
    const isTest = config.test && threshold === config.threshold;
    let note = "";
    if (isTest) note = config.test;
    else if (threshold) {
      note = `Shown: sizes above ${brief(threshold)}, ${share} of the map. This threshold is for display, and is no test.`;
    }
    return {
      pixel(x, y, z) {
        const value = shown(x, y, z);
        return value && withAlpha(colour((value - low) / (high - low)), Math.abs(value) / high / FADES_BELOW);
      },
      strength: (x, y, z) => clamp(Math.abs(shown(x, y, z)) / high),
      keys: [{ stops, low, high, title: config.mapLegend, hidden: threshold, isCut: map.quantile(1) > high }],
      note,
    };
  }

  const none = { pixel: () => 0, strength: () => 0, keys: [], note: "" };

  return { anatomy, regions, voxels, none, brief, highest, sizeOf };
})();
