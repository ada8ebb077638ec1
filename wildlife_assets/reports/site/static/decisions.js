// Runs each queue of cards to decide on: suspect labels, or one run's answers. Decisions stay in the browser until saved.
// A card's `data-row` holds the cells of its row in the saved file, and its named fields add theirs.
const isPlainKey = (event) => !(event.ctrlKey || event.metaKey || event.altKey || event.isComposing);

function pauseAllBut(audio) {
  for (const other of document.querySelectorAll("audio")) if (other !== audio) other.pause();
}

function playOrPause(audio) {
  if (!audio.paused) return audio.pause();
  pauseAllBut(audio);
  // Starting the next recording stops this one, which is no fault even if it was still loading.
  return audio.play().catch((error) => error.name === "AbortError" || reportError(error));
}

// The event comes late, by when the reader may have gone on to the next recording.
addEventListener("play", ({ target }) => target.paused || pauseAllBut(target), true);

for (const queue of document.querySelectorAll("[data-queue]")) {
  const cards = [...queue.querySelectorAll("[data-row]")];
  const save = queue.querySelector("[data-save]");
  const keyOf = (card) => `wildlife-decision ${queue.dataset.queue} ${card.dataset.row}`;
  const fieldsOf = (card) => [...card.querySelectorAll("input[name]")];
  /** Each change of a decision, as the card and the decision that it had before. */
  const history = [];
  let isKept = true;
  /** The card that the last decision or undo left in focus. There `u` goes on undoing, whatever that card says. */
  let landedOn = null;

  /** The cells that the reader has given. A field that belongs to another decision is left empty. */
  function cellsOf(card) {
    const { decision } = card.dataset;
    const typed = fieldsOf(card).map((field) => [field.name, [undefined, decision].includes(field.dataset.for) ? field.value.trim() : ""]);
    return { decision, ...Object.fromEntries(typed) };
  }

  function show(card) {
    for (const button of card.querySelectorAll("button[value]")) button.setAttribute("aria-pressed", button.value === card.dataset.decision);
    card.querySelector("[data-clear]").disabled = !card.dataset.decision;
  }

  function count() {
    const decided = cards.filter((card) => card.dataset.decision).length;
    queue.querySelector("[role=status]").textContent = `${decided} of ${cards.length} decided.`
      + (isKept ? "" : " This browser keeps nothing, so save before you leave.");
    save.disabled = !decided;
  }

  function decide(card, decision) {
    if (decision !== card.dataset.decision) history.push([card, card.dataset.decision]);
    landedOn = card;
    store(card, decision);
  }

  /** Clears a decided card that the reader has gone to. Otherwise it takes back the last decision, and shows that card. */
  function undo(card) {
    const clears = card?.dataset.decision && card !== landedOn;
    const [undone, before] = clears ? [card, undefined] : history.pop() ?? [card];
    if (!undone) return;
    if (clears) history.splice(0, Infinity, ...history.filter(([each]) => each !== card));
    store(undone, before);
    landedOn = move(undone, 0);
  }

  function store(card, decision) {
    if (decision) card.dataset.decision = decision;
    else delete card.dataset.decision;
    try {
      if (decision) localStorage.setItem(keyOf(card), JSON.stringify(cellsOf(card)));
      else localStorage.removeItem(keyOf(card));
    } catch {
      isKept = false;
    }
    show(card);
    count();
  }

  function restore(card) {
    try {
      const kept = JSON.parse(localStorage.getItem(keyOf(card)));
      if (kept) card.dataset.decision = kept.decision;
      for (const field of fieldsOf(card)) field.value = kept?.[field.name] || field.defaultValue;
    } catch {
      isKept = false;
    }
    show(card);
  }

  function move(card, step) {
    const next = cards[cards.indexOf(card) + step] ?? (step > 0 && !save.disabled ? save : card);
    next.focus();
    next.scrollIntoView({ block: "nearest" });
    return next;
  }

  function onKey(card, event) {
    if (!isPlainKey(event)) return;
    const key = event.key.toLowerCase();
    const { target } = event;
    const button = [...card.querySelectorAll("[data-key]")].find((each) => each.dataset.key === key);
    const audio = card.querySelector("audio");
    if (target.matches("input")) {
      if (key === "escape") card.focus();
      if (key !== "enter") return;
      decide(card, target.dataset.for ?? card.dataset.decision);
      landedOn = move(card, 1);
    } else if (key === "j" || key === "k") {
      landedOn = null;
      move(card, key === "j" ? 1 : -1);
    } else if (event.repeat) return; // a key that is held down must not decide card after card
    else if (button) {
      decide(card, button.value);
      const field = fieldsOf(card).find((each) => each.dataset.for === button.value);
      if (field) field.select();
      else landedOn = move(card, 1);
    } else if (key === "u") undo(card);
    else if (key === "p" && audio) playOrPause(audio);
    else return;
    event.preventDefault();
  }

  for (const card of cards) {
    restore(card);
    card.addEventListener("keydown", (event) => onKey(card, event));
    card.addEventListener("input", ({ target }) => decide(card, target.dataset.for ?? card.dataset.decision));
    for (const button of card.querySelectorAll("button[value]")) button.onclick = () => decide(card, button.value);
    card.querySelector("[data-clear]").onclick = () => {
      decide(card, undefined);
      card.focus();
    };
  }
  // The last card's decision moves the focus here.
  save.addEventListener("keydown", (event) => isPlainKey(event) && event.key.toLowerCase() === "u" && undo(null));
  count();
  addEventListener("storage", ({ key }) => {
    for (const card of cards.filter((each) => keyOf(each) === key)) {
      delete card.dataset.decision;
      restore(card);
    }
    count();
  });

  save.onclick = () => {
    const rows = cards.filter((card) => card.dataset.decision).map((card) => ({ ...JSON.parse(card.dataset.row), ...cellsOf(card) }));
    const columns = queue.dataset.columns.split(" ");
    // The apostrophe keeps a spreadsheet from running a cell as a formula.
    const cell = (text) => `"${/^\s*[=+\-@]/.test(text) ? "'" : ""}${text.replaceAll('"', '""')}"`;
    const lines = [columns, ...rows.map((row) => columns.map((column) => cell(row[column] ?? "")))];
    const file = new Blob(["\ufeff", ...lines.map((line) => `${line.join(",")}\r\n`)], { type: "text/csv" });
    Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: save.dataset.save }).click();
  };
}
