// Louvain's method. Nodes are visited in order, so the same links always give the same communities.
const Communities = (() => {
  /** Moves each node to the neighbouring community that raises modularity most, until none moves. */
  function settle(neighbours) {
    const strengths = neighbours.map((weights) => [...weights.values()].reduce((sum, weight) => sum + weight, 0));
    const total = strengths.reduce((sum, strength) => sum + strength, 0);
    const community = neighbours.map((_, node) => node);
    const held = [...strengths];
    for (let moved = true; moved;) {
      moved = false;
      neighbours.forEach((weights, node) => {
        const own = community[node];
        const ties = new Map([[own, 0]]);
        for (const [other, weight] of weights) {
          if (other !== node) ties.set(community[other], (ties.get(community[other]) ?? 0) + weight);
        }
        held[own] -= strengths[node];
        const gain = (candidate) => ties.get(candidate) - (held[candidate] * strengths[node]) / total;
        let best = own;
        for (const candidate of ties.keys()) if (gain(candidate) > gain(best) + 1e-12) best = candidate;
        held[best] += strengths[node];
        community[node] = best;
        moved ||= best !== own;
      });
    }
    return community;
  }

  const numbered = (values) => new Map([...new Set(values)].map((value, index) => [value, index]));

  /** Lists of nodes, the largest first. */
  function find(links) {
    const places = numbered(links.flatMap((link) => [link.from, link.to]).sort((a, b) => a - b));
    const groupOf = new Map(places);
    for (let size = places.size; ;) {
      const neighbours = Array.from({ length: size }, () => new Map());
      for (const { from, to, weight } of links) {
        const [one, other] = [groupOf.get(from), groupOf.get(to)];
        neighbours[one].set(other, (neighbours[one].get(other) ?? 0) + weight);
        neighbours[other].set(one, (neighbours[other].get(one) ?? 0) + weight);
      }
      const community = settle(neighbours);
      const merged = numbered(community);
      if (merged.size === size) {
        const groups = neighbours.map(() => []);
        for (const [node, group] of groupOf) groups[group].push(node);
        return groups.sort((a, b) => b.length - a.length || a[0] - b[0]);
      }
      for (const [node, group] of groupOf) groupOf.set(node, merged.get(community[group]));
      size = merged.size;
    }
  }

  return { find };
})();
