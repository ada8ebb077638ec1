// A force layout of each connected part, and the parts packed in rows.
// It uses only arithmetic that every browser rounds alike, so that a link's camera shows the same place everywhere.
const Layout = (() => {
  const SPACING = 60;
  const GAP = 80;
  const ASPECT = 1.25;
  const PULL_TO_CENTRE = 0.35;

  function parts(nodes, links) {
    const parent = new Map(nodes.map((node) => [node, node]));
    const root = (node) => {
      while (parent.get(node) !== node) {
        parent.set(node, parent.get(parent.get(node)));
        node = parent.get(node);
      }
      return node;
    };
    for (const { from, to } of links) parent.set(root(from), root(to));
    const found = new Map();
    for (const node of nodes) {
      if (!found.has(root(node))) found.set(root(node), { nodes: [], links: [] });
      found.get(root(node)).nodes.push(node);
    }
    for (const link of links) found.get(root(link.from)).links.push(link);
    return [...found.values()].sort((a, b) => b.nodes.length - a.nodes.length);
  }

  /** A quadtree whose cells know their centre of mass, so that a far crowd repels as one body (Barnes and Hut). */
  function tree(points, left, top, size) {
    const cell = { x: 0, y: 0, mass: points.length, size, children: null };
    for (const point of points) {
      cell.x += point.x / points.length;
      cell.y += point.y / points.length;
    }
    if (points.length > 1 && size > 0.01) {
      const half = size / 2;
      const quarters = [[], [], [], []];
      for (const point of points) quarters[(point.x >= left + half) + 2 * (point.y >= top + half)].push(point);
      cell.children = [];
      quarters.forEach((quarter, index) => {
        if (quarter.length) cell.children.push(tree(quarter, left + half * (index & 1), top + half * (index >> 1), half));
      });
    }
    return cell;
  }

  function repel(point, cell) {
    const dx = point.x - cell.x;
    const dy = point.y - cell.y;
    const squared = dx * dx + dy * dy;
    if (cell.children && cell.size * cell.size > squared) {
      for (const child of cell.children) repel(point, child);
    } else if (squared > 1e-6) {
      const force = (SPACING * SPACING * cell.mass) / squared;
      point.dx += dx * force;
      point.dy += dy * force;
    }
  }

  function bounds(points) {
    let [left, top, right, bottom] = [Infinity, Infinity, -Infinity, -Infinity];
    for (const { x, y } of points) {
      left = Math.min(left, x);
      top = Math.min(top, y);
      right = Math.max(right, x);
      bottom = Math.max(bottom, y);
    }
    return { left, top, width: right - left, height: bottom - top };
  }

  function relax({ nodes, links }) {
    let seed = 1;
    const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647 - 0.5;
    const reach = SPACING * Math.sqrt(nodes.length);
    const points = nodes.map((node) => ({ node, x: random() * reach, y: random() * reach, dx: 0, dy: 0, strength: 0 }));
    const byNode = new Map(points.map((point) => [point.node, point]));
    const springs = links.map(({ from, to, weight }) => ({ a: byNode.get(from), b: byNode.get(to), weight }));
    for (const { a, b, weight } of springs) {
      a.strength += weight;
      b.strength += weight;
    }
    // Shared out over a node's links, or a dense network would collapse into a ball.
    for (const spring of springs) spring.pull = spring.weight / Math.min(spring.a.strength, spring.b.strength);
    const rounds = nodes.length > 600 ? 70 : 150;
    for (let round = 0; round < rounds; round++) {
      const box = bounds(points);
      const root = tree(points, box.left, box.top, Math.max(box.width, box.height));
      for (const point of points) {
        point.dx = -point.x * PULL_TO_CENTRE;
        point.dy = -point.y * PULL_TO_CENTRE * ASPECT;
        repel(point, root);
      }
      for (const { a, b, pull } of springs) {
        const dx = b.x - a.x;
        const dy = b.y - a.y;
        const force = (pull * Math.sqrt(dx * dx + dy * dy)) / SPACING;
        a.dx += dx * force;
        a.dy += dy * force;
        b.dx -= dx * force;
        b.dy -= dy * force;
      }
      const left = 1 - round / rounds;
      const longest = (reach / 4) * left * left + 0.5;
      for (const point of points) {
        const step = Math.min(0.5, longest / (Math.sqrt(point.dx * point.dx + point.dy * point.dy) || 1));
        point.x += point.dx * step;
        point.y += point.dy * step;
      }
    }
    return points;
  }

  function pack(laid, rowWidth) {
    let [x, y, rowHeight] = [0, 0, 0];
    const places = new Map();
    for (const part of laid) {
      if (x && x + part.width > rowWidth) [x, y, rowHeight] = [0, y + rowHeight + GAP, 0];
      for (const point of part.points) places.set(point.node, { x: point.x - part.left + x, y: point.y - part.top + y });
      x += part.width + 1.5 * GAP;
      rowHeight = Math.max(rowHeight, part.height);
    }
    return { places, box: places.size ? bounds(places.values()) : { left: 0, top: 0, width: 0, height: 0 } };
  }

  /** Each node's place, and the box that holds them all. Of several row widths, the one that can be drawn largest. */
  function place(nodes, links) {
    const laid = parts(nodes, links).map(relax).map((points) => ({ points, ...bounds(points) }));
    laid.sort((a, b) => b.height - a.height);
    const side = Math.sqrt(laid.reduce((sum, part) => sum + (part.width + GAP) * (part.height + GAP), 0));
    const extent = ({ box }) => Math.max(box.width / ASPECT, box.height);
    return [1, 1.15, 1.3, 1.45, 1.6].map((share) => pack(laid, share * side)).sort((a, b) => extent(a) - extent(b))[0];
  }

  return { place };
})();
