// Draws the network, and turns drags, pinches, the wheel and keys into moves of the camera.
// The camera is [x, y, zoom]: the point at the centre, and the scale, where 1 fits the whole network on any screen.
class Network {
  static SERIES = 8;
  static MOST_LABELS = 90;
  static MOST_LINKS_DRAWN_LIVE = 400;

  constructor(stage, data, { onPick, onHover, onCamera }) {
    Object.assign(this, { stage, data, onPick, onHover, onCamera, canvas: stage.querySelector("canvas") });
    this.pointers = new Map();
    this.listen();
    new ResizeObserver(() => this.draw()).observe(stage);
    addEventListener("themechange", () => this.draw());
  }

  show(graph, layout, state) {
    Object.assign(this, { graph, layout, state });
    this.draw();
  }

  get camera() {
    const { left, top, width, height } = this.layout.box;
    return this.state.camera ?? [left + width / 2, top + height / 2, 1];
  }

  /** From the layout's units to pixels: times `scale`, plus `x` and `y`. */
  projection() {
    const { clientWidth: width, clientHeight: height } = this.stage;
    const [x, y, zoom] = this.camera;
    const { box } = this.layout;
    const fit = Math.min((width - Math.min(140, width / 4)) / (box.width || 1), (height - 80) / (box.height || 1), 2.5);
    const scale = Math.max(fit, 1e-3) * zoom;
    return { scale, x: width / 2 - x * scale, y: height / 2 - y * scale, width, height };
  }

  move(dx, dy, factor = 1, about = null) {
    const { scale, width, height } = this.projection();
    const [x, y, zoom] = this.camera;
    const next = Number(Math.min(60, Math.max(0.3, zoom * factor)).toFixed(3));
    const [ox, oy] = about ? [about.x - width / 2, about.y - height / 2] : [0, 0];
    const after = (scale * next) / zoom;
    this.onCamera([x + ox / scale - (ox + dx) / after, y + oy / scale - (oy + dy) / after, next]);
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      if (this.graph.links.length <= Network.MOST_LINKS_DRAWN_LIVE) this.draw();
      else this.slide();
    });
  }

  /** Thousands of lines take longer than a frame, so the last picture is moved, and drawn anew once the camera rests. */
  slide() {
    const now = this.projection();
    const ratio = now.scale / this.drawn.scale;
    this.canvas.style.transform = `translate(${now.x - this.drawn.x * ratio}px, ${now.y - this.drawn.y * ratio}px) scale(${ratio})`;
    clearTimeout(this.rest);
    this.rest = setTimeout(() => this.draw(), 150);
  }

  draw() {
    if (!this.graph) return;
    clearTimeout(this.rest);
    const view = (this.drawn = this.projection());
    this.canvas.style.transform = "";
    this.canvas.width = Math.round(view.width * devicePixelRatio);
    this.canvas.height = Math.round(view.height * devicePixelRatio);
    const pen = this.canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    const size = Math.min(1.2, Math.max(0.4, Math.sqrt(view.scale)));
    this.dots = new Map([...this.layout.places].map(([node, { x, y }]) => [node, {
      node, x: x * view.scale + view.x, y: y * view.scale + view.y,
      radius: size * Math.min(15, 4 + 1.2 * Math.sqrt(this.data.species[node].tasks)),
    }]));
    const { species, from, to } = this.state;
    const isPair = from !== null && to !== null;
    const lit = this.graph.links.filter((link) => (isPair
      ? (link.from === from && link.to === to) || (!this.graph.directed && link.from === to && link.to === from)
      : link.from === species || link.to === species));
    const chosen = (isPair ? [from, to] : [species]).filter((node) => this.dots.has(node));
    const near = new Set([...chosen, ...lit.flatMap((link) => [link.from, link.to])]);
    const crowd = Math.min(0.75, Math.max(0.16, (14 * Math.sqrt(this.camera[2])) / Math.sqrt(this.graph.links.length)));
    this.drawLinks(pen, this.graph.links, "edge", near.size ? crowd * 0.45 : crowd, size);
    const isOutgoing = (link) => !this.graph.directed || isPair || link.from === species;
    this.drawLinks(pen, lit.filter((link) => !isOutgoing(link)), "series-2", 0.9, size);
    this.drawLinks(pen, lit.filter(isOutgoing), this.graph.directed ? "series-1" : "ink", 0.9, size);
    const visible = [...this.dots.values()].filter(({ x, y }) => x > -20 && y > -20 && x < view.width + 20 && y < view.height + 20);
    this.drawDots(pen, visible, near, chosen);
    this.drawLabels(pen, visible, near, chosen);
  }

  /** A link's ends on the screen. An arrow keeps to its right, clear of the one that comes back. */
  segment({ from, to }) {
    const [a, b] = [this.dots.get(from), this.dots.get(to)];
    const length = Math.hypot(b.x - a.x, b.y - a.y) || 1;
    const [ux, uy] = [(b.x - a.x) / length, (b.y - a.y) / length];
    const [side, short] = this.graph.directed ? [Math.min(3, b.radius / 2), b.radius + 1] : [0, 0];
    return { x0: a.x - uy * side, y0: a.y + ux * side, x1: b.x - uy * side - ux * short, y1: b.y + ux * side - uy * short, ux, uy, length };
  }

  drawLinks(pen, links, colour, alpha, size) {
    const { width, height } = this.drawn;
    pen.strokeStyle = pen.fillStyle = Theme.colour(colour);
    pen.globalAlpha = alpha;
    const heads = this.graph.directed && (links.length < 1500 || this.drawn.scale > 0.6);
    for (const link of links) {
      const { x0, y0, x1, y1, ux, uy, length } = this.segment(link);
      if (Math.max(x0, x1) < 0 || Math.max(y0, y1) < 0 || Math.min(x0, x1) > width || Math.min(y0, y1) > height) continue;
      const thickness = size * (this.graph.directed ? Math.min(4.5, 0.4 + 0.5 * Math.sqrt(link.weight)) : 0.6 + 1.8 * link.weight);
      const head = heads ? Math.min(length / 3, 5 * size + 1.8 * thickness) : 0;
      const [bx, by] = [x1 - ux * head, y1 - uy * head];
      pen.lineWidth = thickness;
      pen.beginPath();
      pen.moveTo(x0, y0);
      pen.lineTo(bx, by);
      pen.stroke();
      if (!head) continue;
      pen.beginPath();
      pen.moveTo(x1, y1);
      pen.lineTo(bx - uy * head * 0.42, by + ux * head * 0.42);
      pen.lineTo(bx + uy * head * 0.42, by - ux * head * 0.42);
      pen.fill();
    }
  }

  drawDots(pen, dots, near, chosen) {
    const [paper, ink] = ["paper", "ink"].map(Theme.colour);
    const series = Array.from({ length: Network.SERIES }, (_, number) => Theme.colour(`series-${number}`));
    for (const { node, x, y, radius } of dots) {
      const colour = series[((this.graph.groupOf.get(node) ?? 1) - 1) % Network.SERIES];
      const isHollow = !this.data.species[node].tasks;
      pen.globalAlpha = !near.size || near.has(node) ? 1 : 0.35;
      pen.beginPath();
      pen.arc(x, y, radius, 0, 2 * Math.PI);
      pen.fillStyle = isHollow ? paper : colour;
      pen.fill();
      if (!isHollow && !chosen.includes(node)) continue;
      pen.strokeStyle = chosen.includes(node) ? ink : colour;
      pen.lineWidth = chosen.includes(node) ? 2.5 : 1;
      pen.stroke();
    }
  }

  /** The chosen species and its neighbours first, then the largest, wherever a name covers nothing. */
  drawLabels(pen, dots, near, chosen) {
    const [paper, ink, quiet] = ["paper", "ink", "quiet"].map(Theme.colour);
    const rank = ({ node, radius }) => 200 * chosen.includes(node) + 100 * near.has(node) + radius;
    Object.assign(pen, { font: "12px system-ui, sans-serif", textAlign: "center", textBaseline: "middle" });
    Object.assign(pen, { globalAlpha: 1, lineWidth: 3, lineJoin: "round", strokeStyle: paper });
    const isCrowded = dots.length > (this.drawn.width * this.drawn.height) / 3000;
    const isSpared = (node) => chosen.includes(node) || (near.has(node) && near.size < 25);
    const apart = (a, b, margin) => Math.abs(a.x - b.x) > a.across + b.across + margin || Math.abs(a.y - b.y) > a.up + b.up + margin;
    const obstacles = dots.filter(({ node }) => !isCrowded || isSpared(node)).map(({ x, y, radius }) => ({ x, y, across: radius, up: radius }));
    const labels = [];
    for (const { node, x, y, radius } of [...dots].sort((a, b) => rank(b) - rank(a)).slice(0, 4 * Network.MOST_LABELS)) {
      const name = Panel.nameOf(this.data.species[node]).replace(/^(.{33}).{2,}$/su, "$1…");
      const across = pen.measureText(name).width / 2;
      const inside = Math.min(Math.max(x, across + 3), this.drawn.width - across - 3);
      const [beside, clear] = [radius + across + 4, radius + 9];
      const margin = isCrowded && !isSpared(node) ? 20 : 2;
      const free = [[inside, y + clear], [inside, y - clear], [x + beside, y], [x - beside, y]]
        .map(([centre, middle]) => ({ x: centre, y: middle, across, up: 6 }))
        .filter((box) => box.x > across && box.x < this.drawn.width - across && labels.every((other) => apart(box, other, margin)));
      const box = free.find((each) => obstacles.every((dot) => apart(each, dot, 0))) ?? (isSpared(node) && free[0]);
      if (!box) continue;
      pen.fillStyle = !near.size || near.has(node) ? ink : quiet;
      pen.strokeText(name, box.x, box.y);
      pen.fillText(name, box.x, box.y);
      if (labels.push(box) === Network.MOST_LABELS) break;
    }
  }

  /** The species or else the link at a point, as a change of state. */
  at({ x, y }) {
    if (this.canvas.style.transform) return null;
    let best = null;
    let nearest = 6;
    for (const dot of this.dots.values()) {
      const distance = Math.hypot(dot.x - x, dot.y - y) - dot.radius;
      if (distance < nearest) [best, nearest] = [{ species: dot.node }, distance];
    }
    if (best) return best;
    for (const link of this.graph.links) {
      const { x0, y0, ux, uy, length } = this.segment(link);
      const along = (x - x0) * ux + (y - y0) * uy;
      const distance = Math.abs((x - x0) * uy - (y - y0) * ux);
      if (along > 0 && along < length && distance < nearest) [best, nearest] = [{ from: link.from, to: link.to }, distance];
    }
    return best;
  }

  listen() {
    const { stage, pointers } = this;
    const point = (event) => {
      const box = stage.getBoundingClientRect();
      return { x: event.clientX - box.left - stage.clientLeft, y: event.clientY - box.top - stage.clientTop };
    };
    let travelled = 0;
    stage.addEventListener("pointerdown", (event) => {
      if (event.button || event.target.closest("button")) return;
      stage.setPointerCapture(event.pointerId);
      travelled = pointers.size ? Infinity : 0;
      pointers.set(event.pointerId, point(event));
    });
    stage.addEventListener("pointermove", (event) => {
      const [now, before] = [point(event), pointers.get(event.pointerId)];
      if (!before) return this.onHover(this.at(now));
      pointers.set(event.pointerId, now);
      travelled += Math.hypot(now.x - before.x, now.y - before.y);
      const other = [...pointers.values()].find((each) => each !== now);
      const apart = (one) => Math.hypot(one.x - other.x, one.y - other.y) || 1;
      if (other) this.move(0, 0, apart(now) / apart(before), other);
      else if (travelled > 4) this.move(now.x - before.x, now.y - before.y);
    });
    stage.addEventListener("pointerup", (event) => {
      if (!pointers.delete(event.pointerId) || travelled > 4) return;
      if (this.canvas.style.transform) this.draw();
      this.onPick(this.at(point(event)));
    });
    stage.addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));
    stage.addEventListener("pointerleave", () => this.onHover(null));
    stage.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.move(0, 0, Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : event.ctrlKey ? 0.01 : 0.002)), point(event));
    }, { passive: false });
    const keys = {
      ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60],
      "+": [0, 0, 1.4], "=": [0, 0, 1.4], "-": [0, 0, 1 / 1.4],
    };
    stage.addEventListener("keydown", (event) => {
      if (event.key === "Escape") this.onPick(null);
      if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      this.move(...keys[event.key]);
    });
  }
}
