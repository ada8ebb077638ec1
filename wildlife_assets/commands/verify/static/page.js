// Shows one question at a time. The server holds all state, and has saved an answer before it sends the next question.
"use strict";

const KEYS = { y: "yes", n: "no", u: "unsure", " ": "replay", r: "replay", z: "undo", backspace: "undo", s: "skip", m: "more", enter: "report" };
const WHILE_ASKING = ["yes", "no", "unsure", "replay", "skip", "undo"];
const AT_THE_END = ["report", "more", "undo"];
const TOP_KHZ = 16;

const part = (id) => document.getElementById(id);
const sound = part("sound");
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

let state = null;
let isBusy = false; // Keys are ignored until the next clip is on show, so that no answer is given unheard.
let goesOnWhenBlocked = false;

const isAsking = () => Boolean(state?.question) && (!state.is_blocked || goesOnWhenBlocked);

async function send(action) {
  isBusy = true;
  try {
    const body = JSON.stringify({ action, id: state?.question?.id });
    const response = await fetch("act", { method: "POST", headers: { "Content-Type": "application/json" }, body });
    const reply = await response.json();
    tell(response.ok ? reply.question?.problem : reply.problem);
    if (response.ok) await show(reply);
  } catch {
    tell("The command has stopped, so that last key did not count. Your earlier answers are saved. Run the command again to go on.");
  }
  isBusy = false;
  document.body.dataset.showing = isAsking() ? state.question.id : "end";
}

function tell(problem) {
  part("problem").textContent = problem ?? "";
  part("problem").hidden = !problem;
}

async function show(next) {
  state = next;
  sound.pause();
  if (isAsking()) await showQuestion(state.question);
  else showEnding();
  part("asking").hidden = !isAsking();
  part("ending").hidden = isAsking();
  showProgress();
}

async function showQuestion(question) {
  const clip = part("clip");
  clip.hidden = Boolean(question.problem);
  clip.className = question.is_photo ? "photo" : "";
  if (!question.problem) await showClip(question);
  const article = /^([aeio]|u(?!ra))/i.test(question.name) && !/^eu/i.test(question.name) ? "an" : "a";
  const where = question.frames > 1 ? `any of these ${question.frames} frames` : question.is_photo ? "this photo" : "this clip";
  part("question").textContent = `Is there ${article} ${question.name} in ${where}?`;
  part("scientific").textContent = question.scientific && `${question.scientific}.`;
  part("replay").textContent = question.is_photo ? "Zoom" : "Play again";
  const slower = question.slowed > 1 ? ` It plays ${question.slowed} times slower.` : "";
  part("hint").textContent = question.is_photo ? "Click to zoom." : `Only the part between the blue lines counts.${slower}`;
}

async function showClip(question) {
  const picture = part("picture");
  picture.src = `clip/${question.id}.jpg`;
  picture.alt = question.is_photo ? "The photo" : "Spectrogram";
  if (!question.is_photo) sound.src = `clip/${question.id}.wav`;
  await picture.decode();
  if (question.is_photo) return;
  part("before").style.width = `${100 * question.marked[0]}%`;
  part("after").style.width = `${100 * (1 - question.marked[1])}%`;
  part("top").textContent = `${TOP_KHZ * question.slowed} kHz`;
  part("middle").textContent = `${(TOP_KHZ * question.slowed) / 2} kHz`;
  play();
}

function play(from = 0) {
  sound.currentTime = from;
  sound.play().then(
    () => (part("blocked-sound").hidden = true),
    (error) => (part("blocked-sound").hidden = error.name !== "NotAllowedError"),
  );
}

function followSound() {
  part("cursor").style.left = `${(100 * sound.currentTime) / (sound.duration || 1)}%`;
  if (!sound.paused) requestAnimationFrame(followSound);
}

function ending() {
  const worse = state.figures.filter((figure) => figure.finding === "worse").map((figure) => figure.name);
  if (state.is_blocked) return ["Blocked", "bad", `The update is worse for: ${worse.join(", ")}.`];
  if (state.is_settled) {
    const verdict = worse.length ? "No other species is worse" : "No species is worse";
    return [verdict, "good", "Every species is settled, so there are no more questions. The report has the whole verdict."];
  }
  if (state.skipped.length) return ["Not settled yet", "", `What is left needs someone who knows ${state.skipped.join(", ")}.`];
  return ["Not settled", "", "Too many answers were unsure. Someone else would have to answer those."];
}

function showEnding() {
  const [verdict, tone, why] = ending();
  part("verdict").textContent = verdict;
  part("verdict").className = tone;
  part("why").textContent = why;
  part("more").hidden = !state.question && !state.skipped.length;
  part("more-words").textContent = state.question ? "Go on, to settle the other species too" : "Ask me the skipped species after all";
}

function showProgress() {
  const left = state.is_blocked ? "more would settle the rest" : "left, if nothing blocks it first";
  part("left").textContent = state.answers_left ? `About ${counted(state.answers_left, "answer")} ${left}` : "No answers left";
  part("figures").replaceChildren(...state.figures.map(figureRow));
  part("settled").textContent = state.settled_by_counts ? `${state.settled_by_counts} more species needed no answers.` : "";
  part("saved").textContent = `${counted(state.answers, "answer")} saved in ${state.table}.`;
}

function figureRow(figure) {
  const [row, name, status] = ["li", "span", "span"].map((tag) => document.createElement(tag));
  const isOpen = figure.finding === "cannot tell";
  name.textContent = figure.name;
  status.textContent = !isOpen ? figure.finding : figure.is_skipped ? "skipped" : figure.left ? `about ${figure.left} left` : "too unsure";
  status.className = isOpen ? "" : figure.finding === "worse" ? "bad" : "good";
  row.append(name, status);
  if (isOpen) row.append(Object.assign(document.createElement("progress"), { max: figure.answers + figure.left, value: figure.answers }));
  if (isAsking() && figure.name === state.question.name) row.setAttribute("aria-current", "true");
  return row;
}

function act(action) {
  if (isBusy || !state || !(isAsking() ? WHILE_ASKING : AT_THE_END).includes(action)) return;
  if (action === "replay") return state.question.is_photo ? part("clip").classList.toggle("zoomed") : play();
  if (action === "report") return location.assign("report");
  if (action !== "more") return send(action);
  goesOnWhenBlocked = true;
  return send(state.question ? "show" : "unskip");
}

function pointAt(event) {
  const box = part("clip").getBoundingClientRect();
  const [x, y] = [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
  part("picture").style.transformOrigin = `${100 * x}% ${100 * y}%`;
  return x;
}

document.addEventListener("keydown", (event) => {
  const action = KEYS[event.key.toLowerCase()];
  const isOnAControl = event.target.matches("button, a") && [" ", "Enter"].includes(event.key);
  if (!action || isOnAControl || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  if (!event.repeat) act(action);
});
for (const button of document.querySelectorAll("button")) {
  button.addEventListener("click", (event) => {
    if (event.detail) button.blur(); // or the space bar would press it again
    if (event.detail < 2 || button.dataset.action === "replay") act(button.dataset.action);
  });
}
part("clip").addEventListener("pointermove", pointAt);
part("clip").addEventListener("click", (event) => {
  const share = pointAt(event);
  if (state.question.is_photo) act("replay");
  else play(share * sound.duration);
});
sound.addEventListener("playing", followSound);
send("show");
