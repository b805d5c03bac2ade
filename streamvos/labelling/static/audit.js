// The audit page: one point at a time, one key press each.
import { $, $$, element, get, onKey, post, showProblem, sleep } from "/static/common.js";
import { showNarrowing } from "/static/labelling/audit_narrowing.js";
import { nextZoom, preload, showPoint } from "/static/labelling/audit_views.js";

const CANNOT_SHOW =
  "This point cannot be shown. Check that the video is still there and the command running, then reload.";
const POLL_MS = 250;

let state = null;
let index = 0; // of the point on the screen
let busy = false;

const isDone = (point) => point.label !== null || point.skipped;
const answeredCount = () => state.points.filter(isDone).length;

function firstUnanswered() {
  const found = state.points.findIndex((point) => !isDone(point));
  return found === -1 ? state.points.length : found;
}

/** Shows the parts of the page that belong to a view, which is a stage or "result", and hides the rest. */
function setView(name) {
  for (const part of $$("[data-view]")) part.hidden = !part.dataset.view.split(" ").includes(name);
  $("#name").textContent = state.name;
  $("#notes").replaceChildren(...state.notes.map((note) => element("p", {}, note)));
  $("#bar").max = state.total;
  $("#bar").value = answeredCount();
}

/** Posts an action and takes up the new state. If it is refused, the page goes to where the audit really stands. */
async function act(path, body) {
  const newState = await post(path, body);
  if (newState) {
    state = newState;
    showProblem("");
  } else {
    await refresh();
  }
  return newState !== null;
}

function answerButton({ label, name, key }, point, visible) {
  const button = element("button", { disabled: !visible, ariaPressed: point.label === label }, name);
  if (key) button.dataset.key = key;
  button.onclick = () => unlessBusy(() => saveAnswer(label));
  return button;
}

/** Moves to a point or, past the last, to the end of the round. A point that cannot be shown cannot be answered. */
async function goTo(newIndex) {
  index = newIndex;
  const point = state.points[index];
  if (!point) return state.stage === "teaching" ? endTeaching() : finish();

  const visible = await showPoint(point);
  if (!visible) showProblem(CANNOT_SHOW);
  const { choices, coral_means: coralMeans } = state.rounds[point.round];
  $("#choices").replaceChildren(...choices.map((choice) => answerButton(choice, point, visible)));
  $("#means").textContent = coralMeans;
  $("#count").textContent = `${index + 1} of ${state.total}`;
  $("#skip").ariaPressed = point.skipped;
  $("#back").disabled = index === 0;
  $("#forward").disabled = !isDone(point);
  $("#finish").disabled = answeredCount() < state.min_answers && !state.finished;
  setView(state.stage);
  for (const next of state.points.slice(index + 1, index + 3)) preload(next);
  if (state.stage === "random") showNarrowing(state);
}

async function saveAnswer(label) {
  const point = state.points[index];
  if (!(await act(`/points/${point.id}`, { label, replacing: point.label }))) return;
  await goTo(isDone(point) ? index + 1 : firstUnanswered());
}

function showWork({ title, done, total }) {
  $("#work").textContent = `${title}…`;
  if (total) $("#work-bar").value = done / total;
  else $("#work-bar").removeAttribute("value");
  setView("working");
}

function showChange() {
  const { text, pictures } = state.change;
  const headings = pictures ? ["Before", "After"].map((words) => element("h2", {}, words)) : [];
  const images = Array.from({ length: pictures }, (_, number) =>
    element("img", { src: `/change/${number}.jpg`, alt: `The mask ${number % 2 ? "after" : "before"} teaching` }),
  );
  $("#examples").replaceChildren(...headings, ...images);
  $("#change").textContent = text;
  setView("changed");
}

async function endTeaching() {
  if (await act("/end-teaching")) await showStage();
}

/** Has the server write the report, and shows the result. */
async function finish() {
  showWork({ title: "Writing the report" });
  const finished = await post("/finish");
  state = finished ?? state;
  const { figure, lines } = finished?.result ?? { lines: ["Your answers are saved. Reload to try the report again."] };
  const paragraphs = lines.map((line) => element("p", {}, line));
  $("#result").replaceChildren(element("p", { className: "figure" }, figure ?? ""), ...paragraphs);
  index = firstUnanswered();
  $("#count").textContent = "Done";
  $("#back").disabled = index === 0;
  $("#forward").disabled = true;
  setView("result");
  if (finished) showNarrowing(state);
}

/** Shows the stage that the audit is at, waiting while the server works. */
async function showStage() {
  while (state.stage === "working") {
    showWork(state.work);
    await sleep(POLL_MS);
    state = (await get("/state")) ?? state;
  }
  if (state.stage === "changed") showChange();
  else if (state.stage === "failed") showProblem(state.notes.at(-1));
  else if (state.stage === "random" && state.finished) await finish();
  else await goTo(firstUnanswered());
}

/** Asks the server where the audit stands, and shows that. */
async function refresh() {
  const newState = await get("/state");
  if (!newState) return;
  state = newState;
  await showStage();
}

/** Runs an action unless another is under way, so that an answer is never given to a point that is still loading. */
async function unlessBusy(action) {
  if (busy) return;
  busy = true;
  try {
    await action();
  } finally {
    busy = false;
  }
}

const actions = {
  back: () => goTo(index - 1),
  forward: () => goTo(index + 1),
  skip: () => saveAnswer(null),
  learn: endTeaching,
  finish,
  "go-on": async () => (await act("/go-on")) && showStage(),
  more: async () => (await act("/more")) && showStage(),
};
for (const [id, action] of Object.entries(actions)) $(`#${id}`).onclick = () => unlessBusy(action);
$("#zoom").onclick = nextZoom;
onKey((event) => {
  if (event.key !== "Backspace" || !$("#back").offsetParent) return false;
  $("#back").click();
  return true;
});
await unlessBusy(refresh);
