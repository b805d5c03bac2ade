// The plot of coral cover against frame or time.
import { clamp } from "/static/common.js";

const MARGIN_PX = { left: 42, right: 10, top: 12, bottom: 8, ticks: 12 };
const COVER_STEPS_PCT = [0.5, 1, 2, 5, 10, 25, 50];
const MAX_COVER_STEPS = 4;
const MIN_TICK_GAP_PX = 70;
const MARKER_PX = 6;
const COLOURS = {
  band: "#1d6b3f88",
  leftOut: "#3a4f5e88",
  grid: "#3a4f5e",
  label: "#9db0bd",
  mark: "#ffd54a",
  suggestion: "#6ec6ff",
  curve: "#ff6b4a",
  stale: "#c9a59c",
  interval: "#ff6b4a55",
  cursor: "white",
};

/** Converts a pointer's offset on the canvas to a fraction of the x axis. */
export function axisFraction(canvas, offsetX) {
  return (offsetX - MARGIN_PX.left) / (canvas.clientWidth - MARGIN_PX.left - MARGIN_PX.right);
}

/** Lists round covers from 0 to just above the highest that is plotted. */
function coverTicks(points) {
  const covers = points.flatMap(([, ...values]) => values).filter((value) => value != null);
  const highest = covers.length ? Math.max(1, ...covers) : 100;
  const step = COVER_STEPS_PCT.find((candidate) => candidate * MAX_COVER_STEPS >= highest);
  return Array.from({ length: Math.ceil(highest / step) + 1 }, (_, index) => index * step);
}

/** Lists round whole numbers between `from` and `to`, at most about `count` of them. */
function roundTicks(from, to, count) {
  const rough = Math.max(1, (to - from) / count);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.ceil(from / step);
  return Array.from({ length: Math.floor(to / step) - first + 1 }, (_, index) => (first + index) * step);
}

function intervalPath(points, maxGap, xPx, yPx) {
  const path = new Path2D();
  points.forEach(([x, , low, high], index) => {
    const [previousX, , previousLow, previousHigh] = points[index - 1] ?? [];
    if (low === undefined || previousLow === undefined || x - previousX >= maxGap) return;
    path.moveTo(xPx(previousX), yPx(previousLow));
    path.lineTo(xPx(previousX), yPx(previousHigh));
    path.lineTo(xPx(x), yPx(high));
    path.lineTo(xPx(x), yPx(low));
  });
  return path;
}

function linePath(points, maxGap, xPx, yPx) {
  const path = new Path2D();
  points.forEach(([x, cover], index) => {
    if (cover === null) return;
    const [previousX, previousCover] = points[index - 1] ?? [];
    const joinsPrevious = previousCover != null && x - previousX < maxGap;
    if (joinsPrevious) path.lineTo(xPx(x), yPx(cover));
    else path.moveTo(xPx(x), yPx(cover));
  });
  return path;
}

/**
 * Plots `points`, which are [x, cover in percent or null], for x between `from` and `to`. The cover's axis fits them.
 * A point may go on with the two limits of its interval, which is shaded.
 * The line breaks at null, and between points `maxGap` or more apart. It is dashed from `staleFrom` on.
 * `marks` and `cursor` are vertical lines at some x, and `suggestions` are triangles.
 * `bands` and `leftOut` are shaded ranges [start, end]. With `hasTicks`, the x axis is numbered.
 */
export function drawCoverCurve(canvas, plot) {
  const { points, from, to, marks = [], suggestions = [], bands = [], leftOut = [] } = plot;
  const { cursor, maxGap = Infinity, staleFrom = Infinity, hasTicks = false } = plot;
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "12px system-ui, sans-serif";

  const covers = coverTicks(points.filter(([x]) => x >= from));
  const plotWidth = width - MARGIN_PX.left - MARGIN_PX.right;
  const bottom = height - MARGIN_PX.bottom - (hasTicks ? MARGIN_PX.ticks : 0);
  const xPx = (x) => MARGIN_PX.left + ((x - from) / (to - from || 1)) * plotWidth;
  const yPx = (cover) => bottom - (cover / covers.at(-1)) * (bottom - MARGIN_PX.top);

  context.fillStyle = COLOURS.label;
  context.textAlign = "right";
  for (const cover of covers) context.fillText(`${cover}%`, MARGIN_PX.left - MARKER_PX, yPx(cover) + 4);
  context.textAlign = "center";
  for (const x of hasTicks ? roundTicks(from, to, plotWidth / MIN_TICK_GAP_PX) : []) {
    context.fillText(x, Math.min(xPx(x), width - context.measureText(x).width / 2), height - 3);
  }

  context.rect(MARGIN_PX.left - MARKER_PX, 0, width, bottom + 2);
  context.clip();
  for (const [colour, ranges] of [[COLOURS.band, bands], [COLOURS.leftOut, leftOut]]) {
    context.fillStyle = colour;
    for (const range of ranges) {
      const [left, right] = range.map((x) => xPx(clamp(x, from, to)));
      context.fillRect(left, 0, right - left, bottom);
    }
  }
  context.fillStyle = COLOURS.grid;
  for (const cover of covers) context.fillRect(MARGIN_PX.left, yPx(cover), plotWidth, 1);
  context.fillStyle = COLOURS.mark;
  for (const mark of marks) context.fillRect(xPx(mark) - 1.5, 0, 3, bottom);
  context.fillStyle = COLOURS.suggestion;
  for (const x of suggestions) context.fill(new Path2D(`M${xPx(x) - MARKER_PX} 0h${2 * MARKER_PX}l-${MARKER_PX} 11z`));

  context.fillStyle = COLOURS.interval;
  context.fill(intervalPath(points, maxGap, xPx, yPx));
  context.lineWidth = 2;
  context.strokeStyle = COLOURS.curve;
  context.stroke(linePath(points.filter(([x]) => x < staleFrom), maxGap, xPx, yPx));
  context.strokeStyle = COLOURS.stale;
  context.setLineDash([5, 4]);
  context.stroke(linePath(points.filter(([x]) => x >= staleFrom), maxGap, xPx, yPx));

  context.fillStyle = COLOURS.cursor;
  if (cursor !== undefined) context.fillRect(xPx(cursor) - 0.5, 0, 1, bottom);
}
