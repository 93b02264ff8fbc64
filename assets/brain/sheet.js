// What a viewer draws on: a canvas for pictures, under an SVG for lines, words and the key. Both scale with the page.
window.Sheet = class Sheet {
  static DETAIL = 2; // the canvas's pixels for each unit
  static KEY_HEIGHT = 44;
  static MUTED = "#5b6875";

  static svg(tag, attributes = {}, ...children) {
    const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    element.append(...children);
    return element;
  }

  static text(words, x, y, anchor = "middle", more = {}) {
    return Sheet.svg("text", { x, y, "text-anchor": anchor, "font-size": 10.5, fill: Sheet.MUTED, ...more }, words);
  }

  static path(d, stroke, width, more = {}) {
    return Sheet.svg("path", { d, stroke, "stroke-width": width, fill: "none", "stroke-linecap": "square", ...more });
  }

  constructor(element) {
    this.canvas = document.createElement("canvas");
    this.scratch = document.createElement("canvas");
    this.marks = Sheet.svg("svg");
    element.append(this.canvas, this.marks);
  }

  // Starts a drawing, with room for `keys` below `height`.
  begin(height, keys) {
    this.height = Math.ceil(height + (keys.length ? Sheet.KEY_HEIGHT : 0));
    Object.assign(this.canvas, { width: Sheet.DETAIL * panes.WIDTH, height: Sheet.DETAIL * this.height });
    this.marks.setAttribute("viewBox", `0 0 ${panes.WIDTH} ${this.height}`);
    const centre = (index) => ((index + 0.5) * panes.WIDTH) / keys.length;
    this.marks.replaceChildren(...keys.flatMap((key, index) => Sheet.key(key, centre(index), height + 6)));
  }

  paint(image, box, { smooth, opacity = 1 }) {
    Object.assign(this.scratch, { width: image.width, height: image.height });
    this.scratch.getContext("2d", { willReadFrequently: true }).putImageData(image, 0, 0);
    const context = this.canvas.getContext("2d", { willReadFrequently: true });
    Object.assign(context, { imageSmoothingEnabled: smooth, globalAlpha: opacity });
    context.drawImage(this.scratch, ...[box.x, box.y, box.width, box.height].map((units) => Sheet.DETAIL * units));
  }

  // A pointer event's place on the sheet.
  pointOf(event) {
    const box = this.canvas.getBoundingClientRect();
    return [event.clientX - box.left, event.clientY - box.top].map((pixels) => (pixels * panes.WIDTH) / box.width);
  }

  // A colour bar, or one `colour`, with its title.
  static key({ stops, low, high, title, hidden, colour, isCut }, centre, top) {
    const { svg, text } = Sheet;
    const width = colour ? 28 : 200;
    const bar = { x: centre - width / 2, y: top, width, height: 8 };
    const caption = text(title, centre, top + (colour ? 21 : 33));
    if (colour) return [svg("rect", { ...bar, fill: colour }), caption];
    const id = `key-${stops.join("").replaceAll("#", "")}-${Math.random().toString(36).slice(2)}`;
    const offsets = stops.map((stop, i) => svg("stop", { offset: i / (stops.length - 1), "stop-color": stop }));
    const along = (value) => bar.x + (width * (Math.min(Math.max(value, low), high) - low)) / (high - low);
    const blank = { ...bar, x: along(-hidden), width: along(hidden) - along(-hidden), fill: "#fff" };
    const signs = isCut ? [low < 0 ? "≤ " : "", "", "≥ "] : ["", "", ""];
    return [
      svg("linearGradient", { id }, ...offsets),
      svg("rect", { ...bar, fill: `url(#${id})` }),
      ...(hidden ? [svg("rect", blank)] : []),
      svg("rect", { ...bar, fill: "none", stroke: "#b9c3cd", "stroke-width": 0.6 }),
      ...[low, (low + high) / 2, high].map((value, i) =>
        text(signs[i] + colouring.brief(value), along(value), top + 20),
      ),
      caption,
    ];
  }

  // A file of what is drawn, on white, with its title and note and without the crosshair.
  async file(format, title, note) {
    const { svg, text } = Sheet;
    const [width, height] = [panes.WIDTH + 20, this.height + 54];
    const marks = [...this.marks.cloneNode(true).children].filter((mark) => !mark.hasAttribute("data-passing"));
    const picture = svg("image", { href: this.canvas.toDataURL(), width: panes.WIDTH, height: this.height });
    const whole = svg(
      "svg",
      { width, height, viewBox: `0 0 ${width} ${height}`, "font-family": "Helvetica, Arial, sans-serif" },
      svg("rect", { width, height, fill: "#fff" }),
      text(title, 10, 18, "start", { "font-size": 13, "font-weight": 600, fill: "#1c2733" }),
      svg("g", { transform: "translate(10, 30)" }, picture, ...marks),
      text(note, width / 2, height - 10),
    );
    const blob = new Blob([new XMLSerializer().serializeToString(whole)], { type: "image/svg+xml" });
    if (format === "svg") return blob;
    const image = Object.assign(new Image(), { src: URL.createObjectURL(blob) });
    await image.decode();
    const canvas = new OffscreenCanvas(3 * width, 3 * height);
    canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
    URL.revokeObjectURL(image.src);
    return canvas.convertToBlob();
  }
};
