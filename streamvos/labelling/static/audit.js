// The audit page: one point at a time, one key press each.
import { $, $$, element, formatCover, get, loadImage, post, showProblem } from "/static/common.js";

const CANNOT_SHOW =
  "This point cannot be shown. Check that the video is still there and the command running, then reload.";

const { name, coral_means: coralMeans, least: minAnswers, points } = await get("/state");
const answerButtons = $$("[data-answer]");
let index = 0; // of the point on the screen, or the number of points once past the last
let busy = false;

function firstUnanswered() {
  const found = points.findIndex((point) => !point.answer);
  return found === -1 ? points.length : found;
}

/** Loads the current point's two views. Resolves to whether both are on the screen. */
async function showPoint(point) {
  const loading = ["close", "whole"].map((view) => loadImage($(`#${view}`), `/points/${index}/${view}.jpg`));
  const visible = (await Promise.all(loading)).every(Boolean);
  $("#ring").style.left = `${100 * point.x}%`;
  $("#ring").style.top = `${100 * point.y}%`;
  showProblem(visible ? "" : CANNOT_SHOW);
  return visible;
}

/** Moves to a point or, past the last, to the result. A point that cannot be shown cannot be answered. */
async function goTo(newIndex) {
  index = newIndex;
  const answered = points.filter((point) => point.answer).length;
  $("#bar").max = points.length;
  $("#bar").value = answered;
  $("#conclude").disabled = answered < minAnswers;
  $("#result").replaceChildren();

  const point = points[index];
  const visible = point ? await showPoint(point) : false;
  for (const button of answerButtons) {
    button.disabled = !visible;
    button.ariaPressed = point?.answer === button.dataset.answer;
  }
  $("#count").textContent = point ? `${index + 1} of ${points.length}` : "Done";
  if (!point) await conclude();
}

/** Has the server compute the audited cover, and shows it. */
async function conclude() {
  const { audit, cover_pct: cover } = (await post("/conclude")) ?? {};
  if (!audit) return;
  const [low, high] = audit.ci95_pct.map((limit) => limit.toFixed(1));
  const interval = `95% interval ${low} to ${high}%, from ${audit.points} points.`;
  const outcome =
    cover === null
      ? "That is too wide for one figure. Audit again with more --points."
      : "It is now in the summary and the report.";
  $("#result").replaceChildren(
    element("p", { className: "figure" }, formatCover(cover, audit.ci95_pct, 1)),
    element("p", {}, `${interval} ${outcome}`),
  );
}

async function saveAnswer(answer) {
  const saved = await post(`/points/${index}`, { answer });
  if (!saved) return;
  points[index].answer = answer;
  await goTo(index + 1);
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

for (const button of answerButtons) button.onclick = () => unlessBusy(() => saveAnswer(button.dataset.answer));
$("#back").onclick = () => unlessBusy(() => goTo(Math.max(index - 1, 0)));
$("#conclude").onclick = () => unlessBusy(conclude);
$("#name").textContent = name;
$("#means").textContent = coralMeans;
await unlessBusy(() => goTo(firstUnanswered()));
