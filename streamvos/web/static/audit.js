// The audit page: one point at a time, one key press each.
import { $, call, element, showProblem } from "./common.js";

const { name, coral_means, least, points } = await call("/state");
let [index, busy] = [0, false];
const firstOpen = () => (points.some((point) => !point.answer) ? points.findIndex((point) => !point.answer) : points.length);

async function show(point) {
  const views = ["close", "whole"].map((view) => Object.assign($(`#${view}`), { src: `/points/${index}/${view}.jpg` }));
  const seen = (await Promise.allSettled(views.map((view) => view.decode()))).every(({ status }) => status === "fulfilled");
  Object.assign($("#ring").style, { left: `${100 * point.x}%`, top: `${100 * point.y}%` });
  showProblem(seen ? "" : "This point cannot be shown. Check that the video is still there and the command running, then reload.");
  return seen;
}

/** Keys do nothing until the point is on the screen, so an answer is never given to one that was not seen. */
async function go(to) {
  index = to;
  const answered = points.filter((point) => point.answer).length;
  Object.assign($("#bar"), { max: points.length, value: answered });
  $("#conclude").disabled = answered < least;
  $("#result").replaceChildren();
  const point = points[index];
  const seen = point && (await show(point));
  for (const button of document.querySelectorAll("[data-answer]")) {
    Object.assign(button, { disabled: !seen, ariaPressed: point?.answer === button.dataset.answer });
  }
  $("#count").textContent = point ? `${index + 1} of ${points.length}` : "Done";
  if (!point) await conclude();
}

async function conclude() {
  const audit = (await call("/conclude", {}))?.audit;
  if (!audit) return;
  const [low, high] = audit.ci95_pct.map((limit) => limit.toFixed(1));
  $("#result").replaceChildren(
    element("p", { className: "figure" }, `${audit.cover_pct.toFixed(1)}%`),
    element("p", {}, `95% interval ${low} to ${high}%, from ${audit.points} points. It is now in the summary and the report.`),
  );
}

const alone = (work) => async () => {
  if (busy) return;
  busy = true;
  await work().finally(() => (busy = false));
};

for (const button of document.querySelectorAll("[data-answer]")) {
  button.onclick = alone(async () => {
    const answer = button.dataset.answer;
    if (!(await call(`/points/${index}`, { answer }))) return;
    points[index].answer = answer;
    await go(index + 1);
  });
}
$("#back").onclick = alone(() => go(Math.max(index - 1, 0)));
$("#conclude").onclick = alone(conclude);
$("#name").textContent = name;
$("#means").textContent = coral_means;
await alone(() => go(firstOpen()))();
