// Joins the address, the controls, the network and the panel.
(() => {
  const byId = (id) => document.getElementById(id);
  const data = JSON.parse(byId("confusions").textContent);
  const form = byId("filters");
  const modelBoxes = [...form.querySelectorAll("[name=models]")];
  const SHAPING = ["view", "models", "min", "shared", "support", "k", "group", "predicted", "focus"];
  const NOTHING_CHOSEN = { species: null, from: null, to: null };
  const name = (node) => Panel.nameOf(data.species[node]);
  const rounded = (camera) => camera.map((value, index) => Number(value.toFixed(index < 2 ? 2 : 3)));

  const NO_FILTERS = { view: "direct", shared: 1, min: 1, support: 0, predicted: true, group: null, focus: null };
  let { state, ignored } = opening();
  let graph, layout, shape, pendingAddress;

  /** Reads the address. Unless it asks for a view, the filters give way if they hide everything, or a blocked species. */
  function opening() {
    const parameters = new URLSearchParams(location.search || location.hash.slice(1));
    const read = State.read(data, parameters);
    if (["preset", ...SHAPING].some((key) => parameters.has(key))) return read;
    const { nodes } = Graph.build(data, read.state);
    const isWanted = (species, node) => species.blocked || node === read.state.species;
    if (nodes.length && data.species.every((species, node) => nodes.includes(node) || !isWanted(species, node))) return read;
    parameters.set("preset", "all");
    return State.read(data, parameters);
  }

  /** A step gets an entry in the history, so that Back undoes it. Moving the camera is none. */
  function writeAddress(isStep) {
    clearTimeout(pendingAddress);
    const address = `?${State.write(data, state)}`;
    history[isStep && address !== location.search ? "pushState" : "replaceState"](null, "", address);
  }

  const network = new Network(byId("stage"), data, {
    onPick: (found) => change({ ...NOTHING_CHOSEN, ...found }),
    onHover(found) {
      byId("tip").hidden = !found;
      byId("stage").style.cursor = found ? "pointer" : "";
      if (found) byId("tip").textContent = "species" in found ? name(found.species) : `${name(found.from)} ${graph.directed ? "→" : "and"} ${name(found.to)}`;
    },
    onCamera(camera) {
      state.camera = rounded(camera);
      // Browsers refuse an address that changes on every frame.
      clearTimeout(pendingAddress);
      pendingAddress = setTimeout(writeAddress, 150);
    },
  });

  const shapeOf = () => JSON.stringify(SHAPING.map((key) => state[key]));

  function change(changes) {
    writeAddress();
    state = { ...state, ...changes };
    ignored = [];
    if (shapeOf() !== shape) state.camera = null;
    show(true);
  }

  /** Selects from outside the canvas, and so brings the choice into view. */
  function pick(found) {
    if (found?.species !== undefined && !graph.nodes.includes(found.species)) return reveal(found.species);
    const place = layout.places.get(found?.species ?? found?.from);
    const zoom = Math.max(network.camera[2], Math.sqrt(graph.nodes.length / 120));
    change({ ...NOTHING_CHOSEN, ...found, ...(place && zoom > 1 ? { camera: rounded([place.x, place.y, zoom]) } : {}) });
  }

  /** Selects a species that the filters hide, and lifts them. One that is in no confusion is shown alone. */
  function reveal(species) {
    const isLinked = Graph.build(data, { ...state, ...NO_FILTERS }).nodes.includes(species);
    change({ ...NOTHING_CHOSEN, ...NO_FILTERS, species, focus: isLinked ? null : species });
  }

  function show(isStep) {
    if (shapeOf() !== shape) {
      shape = shapeOf();
      graph = Graph.build(data, state);
      layout = Layout.place(graph.nodes, graph.links);
    }
    showControls();
    showStatus();
    Panel.draw(byId("panel"), data, state, graph, { pick, change });
    network.show(graph, layout, state);
    writeAddress(isStep);
  }

  function showControls() {
    const fields = form.elements;
    const communities = graph.groups.map((members, index) => {
      const largest = members.reduce((best, node) => (data.species[node].tasks > data.species[best].tasks ? node : best));
      return new Option(`${index + 1}: ${name(largest)} and ${members.length - 1} more`, index + 1);
    });
    fields.group.replaceChildren(new Option("all", ""), ...communities);
    for (const key of ["view", "support", "min", "k", "group"]) fields[key].value = state[key] ?? "";
    fields.shared.value = Graph.sharedBy(state);
    for (const option of fields.shared.options) option.disabled = option.index >= Math.max(1, state.models.length);
    fields.predicted.checked = state.predicted;
    modelBoxes.forEach((box, index) => (box.checked = state.models.includes(index)));
    for (const part of document.querySelectorAll("[data-view]")) part.hidden = part.dataset.view !== state.view;
    const preset = State.preset(data, state.preset);
    const isPreset = SHAPING.every((key) => String(state[key]) === String(preset[key]));
    for (const button of document.querySelectorAll(".toolbar [data-preset]")) {
      button.setAttribute("aria-pressed", isPreset && button.dataset.preset === state.preset);
    }
  }

  function showStatus() {
    const links = Panel.plural(graph.links.length, graph.directed ? "confusion" : "link");
    const around = state.focus === null ? "" : `, around ${name(state.focus)}`;
    const groups = graph.directed || state.group !== null || around ? "" : `, ${graph.groups.length} ${graph.groups.length === 1 ? "community" : "communities"}`;
    const warning = ignored.length ? ` Not understood, and left out: ${ignored.join(", ")}.` : "";
    byId("status").textContent = `${graph.nodes.length.toLocaleString("en")} species, ${links}${groups}${around}.${warning}`;
    byId("empty").hidden = graph.nodes.length > 0;
    const [reason, way] = byId("empty").children;
    reason.textContent = !state.models.length ? "No model is chosen."
      : graph.all.length ? "Nothing passes these filters." : "These models took no species for another.";
    way.hidden = !data.mistakes.length;
  }

  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("change", ({ target }) => {
    const values = {
      view: () => target.value,
      models: () => modelBoxes.flatMap((box, index) => (box.checked ? [index] : [])),
      predicted: () => target.checked,
      group: () => Number(target.value) || null,
      min: () => Math.min(1e9, Math.max(1, Math.floor(Number(target.value)) || 1)),
    };
    // Communities are numbered anew after any other change, and a link of one view is none of the other.
    const outdated = { group: null, ...(target.name === "view" ? { from: null, to: null } : {}) };
    change({ ...outdated, [target.name]: values[target.name] ? values[target.name]() : Number(target.value) });
  });
  byId("all-models").onclick = () => change({ models: data.models.map((_, index) => index), group: null });
  byId("no-models").onclick = () => change({ models: [], group: null });
  for (const button of document.querySelectorAll("[data-preset]")) {
    button.onclick = () => change(State.preset(data, button.dataset.preset));
  }
  if (State.find(data, "Procyon lotor") === null) document.querySelector("[data-preset=raccoon]").textContent = "Most confused";
  byId("zoom-in").onclick = () => network.move(0, 0, 1.5);
  byId("zoom-out").onclick = () => network.move(0, 0, 1 / 1.5);
  byId("fit").onclick = () => change({ camera: null });

  const searched = data.species.map((species, node) => ({ node, names: [species.name, species.common, species.id].map(Names.fold) }));
  function search() {
    const wanted = Names.fold(byId("search").value);
    const closeness = ({ names }) => (names.includes(wanted) ? 2 : names.some((each) => each.startsWith(wanted)) ? 1 : 0);
    const found = searched.filter(({ names }) => Names.match(byId("search").value, names))
      .sort((a, b) => closeness(b) - closeness(a) || data.species[b.node].tasks - data.species[a.node].tasks);
    const buttons = found.slice(0, 8).map(({ node }) => {
      const { common, name: scientific } = data.species[node];
      return Panel.button(common ? `${common} (${scientific})` : scientific, () => {
        byId("matches").hidden = true;
        byId("search").value = "";
        pick({ species: node });
      });
    });
    if (found.length > buttons.length) buttons.push(Panel.element("p", { className: "quiet" }, `The first ${buttons.length} of ${found.length}.`));
    byId("matches").replaceChildren(...(buttons.length ? buttons : [Panel.element("p", {}, "No species of that name.")]));
    byId("matches").hidden = !wanted;
  }
  byId("search").addEventListener("input", search);
  byId("search").parentElement.addEventListener("keydown", (event) => {
    const stops = [byId("search"), ...byId("matches").querySelectorAll("button")];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (byId("matches").hidden) return;
    if (event.key === "Escape") byId("matches").hidden = true;
    if (event.key === "Enter" && event.target === stops[0]) stops[1]?.click();
    if (!step) return;
    event.preventDefault();
    stops[stops.indexOf(event.target) + step]?.focus();
  });
  addEventListener("click", ({ target }) => (byId("matches").hidden ||= !target.closest(".search")));

  byId("copy").onclick = async () => {
    writeAddress();
    try {
      await navigator.clipboard.writeText(location.href);
      byId("copy").textContent = "Copied";
      setTimeout(() => (byId("copy").textContent = "Copy link"), 1500);
    } catch {
      // Plain HTTP has no clipboard, and a browser may refuse it: the reader copies by hand.
      Object.assign(byId("link"), { hidden: false, value: location.href }).select();
    }
  };
  byId("link").onblur = () => (byId("link").hidden = true);

  addEventListener("popstate", () => {
    clearTimeout(pendingAddress);
    ({ state, ignored } = opening());
    show();
  });
  show();
})();
