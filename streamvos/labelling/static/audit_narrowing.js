// Shows how the interval has narrowed, and where it is heading. Only its width, so that the person stays blind.
import { $, get } from "/static/common.js";

const WIDTH = 320;
const MIDDLE = 38;
const BASELINE = 88;

let latest = null; // the state that is to be drawn next, if a request is under way
let fetching = false;

function shape(tag, attributes, text = "") {
  const created = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) created.setAttribute(name, value);
  created.textContent = text;
  return created;
}

/** Draws a funnel from pairs of answers and margin: solid so far, and pale as it is expected to go on. */
function drawFunnel(curve, ahead, total) {
  const widest = Math.max(...curve.map(([, margin]) => margin));
  const corner = (answers, margin) => `${(WIDTH * answers) / total},${MIDDLE * (1 - margin / widest)}`;
  const outline = (pairs) => [
    ...pairs.map(([answers, margin]) => corner(answers, margin)),
    ...pairs.toReversed().map(([answers, margin]) => corner(answers, -margin)),
  ];
  $("#narrowing").replaceChildren(
    shape("polygon", { points: outline(ahead).join(" "), class: "ahead" }),
    shape("polygon", { points: outline(curve).join(" ") }),
    shape("text", { x: 0, y: BASELINE }, "0"),
    shape("text", { x: WIDTH, y: BASELINE, "text-anchor": "end" }, `${total} answers`),
  );
}

function draw(curve, { total, is_campaign: isCampaign, min_answers: minAnswers, max_margin: maxMargin, finished }) {
  $("#narrowing").replaceChildren();
  if (curve.length === 0) {
    $("#margin").textContent = `The interval shows from ${minAnswers} answers on seabed.`;
    return;
  }
  const [answers, margin] = curve.at(-1);
  const subject = isCampaign ? "The widest site's 95% interval" : "The 95% interval";
  $("#margin").textContent = `${subject} is ± ${margin.toFixed(1)} points.`;
  if (margin > maxMargin) $("#margin").append(` A figure needs ± ${maxMargin} or less.`);
  if (answers === 0) return;
  const later = Array.from({ length: 11 }, (_, step) => answers + ((total - answers) * step) / 10);
  const ahead = later.map((count) => [count, margin * Math.sqrt(answers / count)]);
  if (!finished) $("#margin").append(` Expect about ± ${ahead.at(-1)[1].toFixed(1)} after all ${total}.`);
  drawFunnel(curve, ahead, total);
}

/** Brings the display up to date, with one request at a time, and without holding up the next point. */
export async function showNarrowing(state) {
  latest = state;
  if (fetching) return;
  fetching = true;
  while (latest) {
    const wanted = latest;
    latest = null;
    const curve = await get("/precision");
    if (curve) draw(curve, wanted);
  }
  fetching = false;
}
