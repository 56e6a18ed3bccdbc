const TRAITS = ["openness", "conscientiousness", "extraversion", "agreeableness", "neuroticism"];
const NO_EVIDENCE = Object.fromEntries(TRAITS.map((name) => [name, { score: 0.5, low: 0.1, high: 0.9 }]));
const START = { turns: 0, traits: NO_EVIDENCE };
const POLL_MS = 300;
const PATIENCE_MS = 10_000;
const TRAIL_POINTS = 20;

// A button offers the next line of its mood after each click, as a repeated line adds little evidence.
const EXAMPLES = {
  Worried: [
    "Sorry, I'm worried my parcel is lost.",
    "I've been anxious about it all night.",
    "What if it never comes? I'm so stressed.",
    "I'm scared I got the address wrong.",
  ],
  Cheerful: [
    "Hello! I absolutely love your shop!",
    "It's for a huge party with all my friends!",
    "You're amazing, thank you so much!",
    "I can't wait to show everyone, woohoo!",
  ],
  Curt: [
    "Order's late again. Useless.",
    "Skip the apology, I don't care.",
    "Stop wasting my time and fix it.",
    "Just give me the date. Nothing else.",
  ],
};

const $ = (id) => document.getElementById(id);
const figure = (share) => share.toFixed(2);
const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

// Screen readers repeat a live region that is written to, even with the same words.
function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

function randomId() {
  const bytes = crypto.getRandomValues(new Uint8Array(8));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

// A browser that blocks site data throws here. The page then works until it is reloaded.
function recall(key) {
  try {
    return sessionStorage.getItem(key);
  } catch {
    return null;
  }
}

function remember(key, value) {
  try {
    if (value) sessionStorage.setItem(key, value);
    else sessionStorage.removeItem(key);
  } catch {
    // As in `recall`.
  }
  return value;
}

const newName = () => remember("mien-speaker", `console-${randomId()}`);
const newView = (speaker) => ({ speaker, estimate: null, style: null, instruction: null, trail: [] });

let token = recall("mien-token");
let locked = false;
let mine = newView(recall("mien-speaker") ?? newName());
let followed = newView(null);
const shown = () => ($("mode-type").checked ? mine : followed);

// Talking to the worker

async function request(url, event) {
  const used = token;
  const options = { headers: {}, signal: AbortSignal.timeout(PATIENCE_MS) };
  if (used) options.headers.Authorization = `Bearer ${used}`;
  if (event) {
    options.headers["Content-Type"] = "application/json";
    Object.assign(options, { method: "POST", body: JSON.stringify(event) });
  }
  const response = await fetch(url, options).catch(() => {
    throw new Error("The worker does not answer.");
  });
  // A proxy's error page is not JSON.
  const body = await response.json().catch(() => null);
  if (response.ok && body) return body;
  if (response.status === 401 && used === token) lock();
  throw new Error(body?.error ?? `The worker answered ${response.status}.`);
}

function lock() {
  write($("token-problem"), token ? "The worker refused that token." : "");
  token = remember("mien-token", null);
  locked = true;
  $("console").hidden = true;
  $("unlock").hidden = false;
  $("token").focus();
}

function showProblem(reason) {
  write($("view-problem"), reason);
  $("estimate").classList.toggle("stale", Boolean(reason));
}

async function refresh(view) {
  const query = new URLSearchParams({ speaker: view.speaker, style: view.style ?? "" });
  let answer;
  try {
    answer = await request(`console/view?${query}`);
  } catch (error) {
    if (view === shown()) showProblem(locked ? "" : error.message);
    return;
  }
  if (view !== shown()) return;
  showProblem("");
  Object.assign(view, answer);
  // A count that has fallen means an erasure, and what came before it goes too.
  const turns = view.estimate?.evidence.turns ?? 0;
  const earlier = turns < view.trail.at(-1)?.turns ? [] : view.trail.filter((point) => point.turns < turns);
  view.trail = [...earlier, { turns, traits: view.estimate?.traits ?? NO_EVIDENCE }].slice(-TRAIL_POINTS);
  draw();
}

async function poll() {
  try {
    if (shown().speaker && !locked && !document.hidden) await refresh(shown());
  } finally {
    setTimeout(poll, POLL_MS);
  }
}

// One at a time, so that turns and erasures reach Kafka in the order they were made.
let outbox = Promise.resolve();
function enqueue(task) {
  outbox = outbox.then(task);
}

let unsent = null;
async function say(text) {
  // A turn that seemed to fail may have arrived. Under the same id it counts once.
  const id = unsent?.text === text ? unsent.id : randomId();
  try {
    await request("console/events", { conversation: mine.speaker, speaker: mine.speaker, text, id });
  } catch (error) {
    unsent = { text, id };
    $("text").value = `${$("text").value} ${text}`.trim();
    write($("send-problem"), `Not sent. ${error.message}`);
    return;
  }
  unsent = null;
  write($("send-problem"), "");
  write($("forgotten"), "");
  $("transcript").append(Object.assign(document.createElement("p"), { textContent: text }));
  $("transcript").scrollTop = $("transcript").scrollHeight;
}

async function forget() {
  try {
    await request("console/events", { type: "erase", speaker: mine.speaker });
  } catch (error) {
    write($("send-problem"), `Not forgotten. ${error.message}`);
    return;
  }
  // Under the old name, a turn sent just after the erasure could be erased too.
  mine = { ...newView(newName()), trail: [START] };
  $("transcript").replaceChildren();
  write($("send-problem"), "");
  write($("forgotten"), "Erasure sent, and you have a new name. Kafka keeps your text until its retention ends.");
  draw();
}

// Drawing

function drawTrait(row, { score, low, high }) {
  write(row.querySelector(".score"), figure(score));
  write(row.querySelector(".interval"), `${figure(low)} to ${figure(high)}`);
  Object.assign(row.querySelector(".range").style, { left: `${low * 100}%`, width: `${(high - low) * 100}%` });
  row.querySelector(".mark").style.left = `${score * 100}%`;
}

function drawTrail(chart, name, trail) {
  const [first, last] = [trail[0].turns, trail.at(-1).turns];
  // A single reading has no width, so it is drawn level across the chart.
  const xs = first === last ? [0, 100] : trail.map(({ turns }) => ((turns - first) / (last - first)) * 100);
  const line = (part) => xs.map((x, at) => `${x},${100 - (trail[at] ?? trail[0]).traits[name][part] * 100}`);
  const dots = line("score").slice(-trail.length);
  chart.querySelector("polygon").setAttribute("points", [...line("high"), ...line("low").reverse()].join(" "));
  chart.querySelector("polyline").setAttribute("points", line("score").join(" "));
  chart.querySelector(".dots").setAttribute("d", dots.map((point) => `M${point}h0`).join(""));
  const steps = trail.map(({ turns, traits }) => `${figure(traits[name].score)} after ${count(turns, "turn")}`);
  chart.setAttribute("aria-label", steps.join(", "));
}

function describeEvidence({ speaker, estimate, trail }) {
  if (!speaker) return "Enter a speaker's id to follow them.";
  if (!trail.length) return "Waiting for the worker.";
  if (!estimate) return "No evidence yet.";
  const { turns, words, speech_seconds: seconds } = estimate.evidence;
  const speech = seconds ? `, ${seconds.toFixed(1)} s of speech` : "";
  return `${count(turns, "turn")}, ${count(words, "word")}${speech}. Model ${estimate.model}.`;
}

let drawn = null;
function draw() {
  const view = shown();
  const state = JSON.stringify([view, view === mine]);
  if (state === drawn) return;
  drawn = state;

  const { speaker, estimate, style, instruction } = view;
  const ready = Boolean(estimate?.ready);
  const trail = view.trail.length ? view.trail : [START];
  for (const name of TRAITS) {
    drawTrait($(name), trail.at(-1).traits[name]);
    drawTrail($(name).querySelector("svg"), name, trail);
  }
  $("estimate").classList.toggle("ready", ready);
  $("estimate").classList.toggle("styled", Boolean(style));
  write($("me"), mine.speaker);
  write($("title"), view === mine ? "How you come across" : `How ${speaker ?? "a speaker"} comes across`);
  write($("ready"), ready ? "Ready" : "Not ready");
  write($("evidence"), describeEvidence(view));
  write($("style"), style ?? "default wording");
  const why = ready ? "No trait stands out clearly enough for a style." : "Too little evidence to act on.";
  write($("instruction"), instruction ?? why);
  write($("summary"), `${describeEvidence(view)} ${$("ready").textContent}. Style: ${$("style").textContent}.`);
}

// Wiring

for (const name of TRAITS) {
  const row = $("trait").content.firstElementChild.cloneNode(true);
  row.id = name;
  row.querySelector("th").textContent = name[0].toUpperCase() + name.slice(1);
  $("traits").append(row);
}

for (const [mood, lines] of Object.entries(EXAMPLES)) {
  const button = $("examples").appendChild(document.createElement("button"));
  let next = 0;
  const offer = () => write(button, `${mood}: “${lines[next]}”`);
  button.addEventListener("click", () => {
    const text = lines[next];
    enqueue(() => say(text));
    next = (next + 1) % lines.length;
    offer();
  });
  offer();
}

function onSubmit(form, action) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    action();
  });
}

function switchView() {
  $("typing").hidden = shown() !== mine;
  $("follow").hidden = shown() === mine;
  showProblem("");
  draw();
}

onSubmit($("say"), () => {
  const text = $("text").value.trim();
  $("text").value = "";
  if (text) enqueue(() => say(text));
});

onSubmit($("follow"), () => {
  if ($("speaker").value !== followed.speaker) followed = newView($("speaker").value);
  switchView();
});

onSubmit($("unlock"), async () => {
  token = remember("mien-token", $("token").value.trim());
  $("token").value = "";
  write($("token-problem"), "");
  // Only a 401 says that the token is wrong, and that clears it. Polling reports any other failure.
  await request(`console/view?speaker=${mine.speaker}`).catch(() => null);
  if (!token) return;
  locked = false;
  $("unlock").hidden = true;
  $("console").hidden = false;
  $(shown() === mine ? "text" : "speaker").focus();
});

$("modes").addEventListener("change", switchView);
$("forget").addEventListener("click", () => enqueue(forget));
switchView();
poll();
