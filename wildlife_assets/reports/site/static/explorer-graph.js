// From the counts and a state to the nodes and links to draw. A node is a species' index in the data.
const Graph = (() => {
  /** Every confusion that the chosen models made, the most widely shared first. */
  function confusions(data, models) {
    const links = [];
    for (const [from, to, counts] of data.mistakes) {
      let weight = 0;
      let shared = 0;
      for (const model of models) {
        weight += counts[model];
        shared += counts[model] > 0;
      }
      if (weight) links.push({ from, to, weight, shared, counts });
    }
    return links.sort((a, b) => b.shared - a.shared || b.weight - a.weight);
  }

  const sharedBy = (state) => Math.max(1, Math.min(state.shared, state.models.length));

  function direct(data, state, all) {
    const least = sharedBy(state);
    return all.filter(({ from, to, weight, shared }) => shared >= least && weight >= state.min
      && data.species[from].tasks >= state.support && (state.predicted || data.species[to].tasks > 0));
  }

  /** Mutual k-nearest neighbours by the cosine of the species' counts of wrong answers. Ties go by name. */
  function similar(data, state, all) {
    const size = data.species.length;
    const profiles = Array.from({ length: size }, () => []);
    const drawnBy = Array.from({ length: size }, () => []);
    const squares = new Float64Array(size);
    for (const link of all) {
      if (data.species[link.from].tasks < state.support) continue;
      profiles[link.from].push(link);
      drawnBy[link.to].push(link);
      squares[link.from] += link.weight * link.weight;
    }
    const products = new Float64Array(size);
    const nearest = profiles.map((profile, node) => {
      const others = [];
      for (const own of profile) {
        for (const { from, weight } of drawnBy[own.to]) {
          if (from === node) continue;
          if (!products[from]) others.push(from);
          products[from] += own.weight * weight;
        }
      }
      // One division of whole numbers, so that equal cosines are equal floats.
      const cosines = others.map((other) => [other, Math.sqrt(products[other] ** 2 / (squares[node] * squares[other]))]);
      for (const other of others) products[other] = 0;
      return new Map(cosines.sort((a, b) => b[1] - a[1] || a[0] - b[0]).slice(0, state.k));
    });
    const links = nearest.flatMap((neighbours, from) => [...neighbours]
      .filter(([to]) => from < to && nearest[to].has(from))
      .map(([to, weight]) => ({ from, to, weight })));
    return links.sort((a, b) => b.weight - a.weight);
  }

  const ends = (links) => new Set(links.flatMap((link) => [link.from, link.to]));

  function build(data, state) {
    const all = confusions(data, state.models);
    const directed = state.view === "direct";
    const unfocused = directed ? direct(data, state, all) : similar(data, state, all);
    const groups = directed ? [] : Communities.find(unfocused);
    const groupOf = new Map(groups.flatMap((members, index) => members.map((node) => [node, index + 1])));
    let links = unfocused;
    if (!directed && state.group !== null) {
      links = links.filter(({ from, to }) => groupOf.get(from) === state.group && groupOf.get(to) === state.group);
    }
    if (state.focus !== null) {
      const near = ends(links.filter(({ from, to }) => from === state.focus || to === state.focus));
      links = links.filter(({ from, to }) => near.has(from) && near.has(to));
    }
    const nodes = ends(links);
    if (state.focus !== null) nodes.add(state.focus);
    return { all, unfocused, links, directed, groups, groupOf, nodes: [...nodes].sort((a, b) => a - b) };
  }

  return { build, sharedBy };
})();
