// The details beside the network. Names are only ever set as text.
const Panel = (() => {
  const MOST_ROWS = 50;
  const nameOf = (species) => species.common || species.name;
  const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

  function element(tag, properties, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
  }

  const button = (label, onclick) => element("button", { type: "button", onclick }, label);
  const note = (text) => element("p", { className: "quiet" }, text);

  function table(title, columns, items, cellsOf) {
    if (!items.length) return [];
    const row = (tag, cells) => element("tr", {}, ...cells.map((cell, index) => element(tag, { className: index ? "" : "left" }, cell)));
    const body = element("tbody", {}, ...items.slice(0, MOST_ROWS).map((item) => row("td", cellsOf(item))));
    const made = element("table", {}, element("thead", {}, row("th", columns)), body);
    made.setAttribute("aria-label", title);
    return [element("h3", {}, title), made, ...(items.length > MOST_ROWS ? [note(`The first ${MOST_ROWS} of ${items.length.toLocaleString("en")}.`)] : [])];
  }

  /** `pick` selects a species or a link; `change` alters anything else. */
  function draw(root, data, state, graph, { pick, change }) {
    const name = (node) => nameOf(data.species[node]);
    const speciesButton = (node) => button(name(node), () => pick({ species: node }));
    const linkButton = (label, { from, to }) => button(label, () => pick({ from, to }));
    const counts = (link) => [`${link.shared} of ${state.models.length}`, link.weight];
    const sum = (links, model) => links.reduce((total, link) => total + link.counts[model], 0);
    const actions = (...buttons) => element("p", { className: "actions" }, ...buttons,
      ...(state.focus === null ? [] : [button("Show the whole network", () => change({ focus: null }))]));
    const clear = button("Clear selection", () => pick(null));

    function ofSpecies(node) {
      const species = data.species[node];
      const given = graph.all.filter((link) => link.from === node);
      const drawn = graph.all.filter((link) => link.to === node);
      const alike = graph.directed ? [] : graph.unfocused.filter((link) => link.from === node || link.to === node);
      const facts = [
        species.blocked && "its fall blocks a model",
        species.common && species.name,
        species.id && species.id !== species.name && `taxon ${species.id}`,
        species.tasks ? plural(species.tasks, "task") : "only an answer, not a species of the suite",
        graph.groupOf.has(node) && `community ${graph.groupOf.get(node)}`,
      ];
      // A species that the filters hide would be isolated alone, so they give way.
      const opened = graph.unfocused.some((link) => link.from === node || link.to === node) ? {} : { shared: 1, min: 1, support: 0, predicted: true };
      const isolate = button("Isolate neighbourhood", () => change({ focus: node, group: null, ...opened }));
      return [
        element("h2", {}, nameOf(species)),
        note(facts.filter(Boolean).join(" · ")),
        ...(graph.nodes.includes(node) ? [] : [note("The present filters hide it from the network.")]),
        ...(!graph.directed && species.tasks && species.tasks < 5 ? [element("p", { className: "note" }, "With so few tasks, its profile is unstable.")] : []),
        actions(...(state.focus === node ? [] : [isolate]), clear),
        ...table("By model", ["Model", "Right", "Confused", "No name", "Given wrongly"], state.models, (model) => [
          data.models[model], species.right[model], sum(given, model),
          species.tasks - species.right[model] - sum(given, model), sum(drawn, model),
        ]),
        ...table("Similar errors", ["Species", "Cosine"], alike, (link) => [linkButton(name(link.from === node ? link.to : link.from), link), link.weight.toFixed(2)]),
        ...table("Taken for", ["Answer", "Models", "Times"], given, (link) => [graph.directed ? linkButton(name(link.to), link) : speciesButton(link.to), ...counts(link)]),
        ...table("Wrong answer for", ["Truth", "Models", "Times"], drawn, (link) => [graph.directed ? linkButton(name(link.from), link) : speciesButton(link.from), ...counts(link)]),
      ];
    }

    function ofPair(from, to) {
      const heading = [
        element("h2", {}, `${name(from)} ${graph.directed ? "→" : "and"} ${name(to)}`),
        actions(speciesButton(from), speciesButton(to), clear),
      ];
      const between = (one, other) => graph.all.filter((link) => link.from === one && link.to === other);
      if (graph.directed) {
        return [...heading, ...table("By model", ["Model", "Times", "Of tasks", "The reverse"], state.models, (model) => [
          data.models[model], sum(between(from, to), model), data.species[from].tasks, sum(between(to, from), model),
        ])];
      }
      const both = graph.all.filter((link) => link.from === from).flatMap((link) => between(to, link.to).map((other) => [link, other]));
      const joined = graph.unfocused.find((link) => link.from === Math.min(from, to) && link.to === Math.max(from, to));
      return [
        ...heading,
        note(joined ? `The cosine of their wrong answers is ${joined.weight.toFixed(2)}.` : "They are not among each other's nearest."),
        ...table("Wrong answers that both draw", ["Answer", "First", "Second"], both, ([one, other]) => [speciesButton(one.to), one.weight, other.weight]),
      ];
    }

    function ofNetwork() {
      const label = (link) => linkButton(`${name(link.from)} ${graph.directed ? "→" : "and"} ${name(link.to)}`, link);
      return [
        element("h2", {}, "In this view"),
        note("Choose a species or a link to see each model's counts."),
        actions(),
        ...(graph.directed
          ? table("Confusions", ["Truth → answer", "Models", "Times"], graph.links, (link) => [label(link), ...counts(link)])
          : table("Most alike", ["Species", "Cosine"], graph.links, (link) => [label(link), link.weight.toFixed(2)])),
      ];
    }

    const isPair = state.from !== null && state.to !== null;
    root.replaceChildren(...(isPair ? ofPair(state.from, state.to) : state.species !== null ? ofSpecies(state.species) : ofNetwork()));
    root.classList.toggle("chosen", isPair || state.species !== null);
    root.scrollTop = 0;
  }

  return { draw, element, button, nameOf, plural };
})();
