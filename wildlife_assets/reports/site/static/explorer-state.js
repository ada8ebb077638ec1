// The explorer's view as the parameters of its address, both ways. docs/report.md lists them.
const State = (() => {
  const SUPPORTS = [0, 3, 5, 10];
  const NEIGHBOURS = [3, 5, 10, 20];
  const PRESETS = ["shared", "raccoon", "similar", "all"];
  const SPECIES_KEYS = ["species", "focus", "from", "to"];

  // A subspecies has its species' id, so a true species of the suite wins, and then the shorter name.
  function find(data, key) {
    const tests = [(s) => s.name === key, (s) => s.id === key, (s) => [s.name, s.common].some((name) => name && Names.fold(name) === Names.fold(key))];
    for (const test of tests) {
      const found = data.species.filter(test).sort((a, b) => b.tasks - a.tasks || a.name.length - b.name.length);
      if (found.length) return data.species.indexOf(found[0]);
    }
    return null;
  }

  // The raccoon is Wildlife CSI's showpiece. A suite without one shows its most confused species.
  function showpiece(data) {
    const raccoon = find(data, "Procyon lotor");
    if (raccoon !== null || !data.mistakes.length) return raccoon;
    const involved = data.species.map(() => 0);
    for (const [from, to, counts] of data.mistakes) {
      for (const count of counts) {
        involved[from] += count;
        involved[to] += count;
      }
    }
    return involved.reduce((best, count, index) => (count > involved[best] ? index : best), 0);
  }

  function preset(data, name) {
    const state = {
      preset: name, view: "direct", models: data.models.map((_, index) => index), min: 1,
      shared: Math.min(4, data.models.length), support: 5, k: 5, group: null, predicted: true,
      species: null, focus: null, from: null, to: null, camera: null,
    };
    if (name === "similar") state.view = "profile";
    if (name === "all" || name === "raccoon") Object.assign(state, { shared: 1, support: 0 });
    if (name === "raccoon") state.species = state.focus = showpiece(data);
    return state;
  }

  /** Returns the state, and the parameters that could not be used. */
  function read(data, parameters) {
    const state = preset(data, PRESETS.includes(parameters.get("preset")) ? parameters.get("preset") : "shared");
    const oneOf = (values) => (text) => values.find((value) => String(value) === text);
    const count = (text) => (/^\d+$/.test(text) ? Math.max(1, Number(text)) : undefined);
    const species = (text) => (text === "" ? null : find(data, text) ?? undefined);
    const ignored = [];
    const readers = {
      preset: oneOf(PRESETS), view: oneOf(["direct", "profile"]), support: oneOf(SUPPORTS), k: oneOf(NEIGHBOURS),
      min: count, shared: count, species, focus: species, from: species, to: species,
      group: (text) => (text === "all" || text === "" ? null : count(text)),
      predicted: (text) => (text === "0" ? false : text === "1" ? true : undefined),
      models(text) {
        if (text === "none") return [];
        // A `+` that was typed into the address arrives as a space.
        const ids = text.split(",").map((id) => id.trim().replaceAll(" ", "+"));
        const known = data.models.flatMap((id, index) => (ids.includes(id) ? [index] : []));
        if (!known.length) return undefined;
        ignored.push(...ids.filter((id) => !data.models.includes(id)).map((id) => `models=${id}`));
        return known;
      },
      camera(text) {
        const numbers = text.split(",").map(Number);
        return numbers.length === 3 && numbers.every(Number.isFinite) && numbers[2] > 0 ? numbers : undefined;
      },
    };
    for (const [key, reader] of Object.entries(readers)) {
      if (!parameters.has(key)) continue;
      const value = reader(parameters.get(key));
      if (value === undefined) ignored.push(`${key}=${parameters.get(key)}`);
      else state[key] = value;
    }
    return { state, ignored };
  }

  /** The preset, and whatever differs from it. */
  function write(data, state) {
    const base = preset(data, state.preset);
    const parameters = new URLSearchParams({ preset: state.preset });
    for (const [key, value] of Object.entries(state)) {
      if (String(value) === String(base[key])) continue;
      let text = String(value ?? "");
      if (key === "models") text = value.map((index) => data.models[index]).join(",") || "none";
      if (key === "predicted") text = value ? "1" : "0";
      if (SPECIES_KEYS.includes(key) && value !== null) {
        const { id, name } = data.species[value];
        text = id && find(data, id) === value ? id : name;
      }
      parameters.set(key, text);
    }
    return String(parameters).replaceAll("%2C", ",");
  }

  return { find, preset, read, write };
})();
