// The plot of coral cover against frame or time.

const SIDE_MARGIN_PX = 8;
const TOP_MARGIN_PX = 13;
const BOTTOM_MARGIN_PX = 3;
const COLOURS = {
  band: "#1d6b3f88",
  grid: "#3a4f5e",
  label: "#9db0bd",
  mark: "#ffd54a",
  curve: "#ff6b4a",
  interval: "#ff6b4a55",
  cursor: "white",
};

/** Converts a pointer's offset on the canvas to a fraction of the x axis. */
export function axisFraction(canvas, offsetX) {
  return (offsetX - SIDE_MARGIN_PX) / (canvas.clientWidth - 2 * SIDE_MARGIN_PX);
}

/**
 * Plots `points`, which are [x, cover in percent or null], for x between `from` and `to`.
 * A point may go on with the two limits of its interval, which is shaded.
 * The line breaks at null, and between points `maxGap` or more apart.
 * `marks` and `cursor` are vertical lines at some x. `bands` are shaded ranges [start, end].
 */
export function drawCoverCurve(canvas, { points, from, to, marks = [], bands = [], cursor, maxGap = Infinity }) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);

  const span = to - from || 1;
  const xPx = (x) => SIDE_MARGIN_PX + ((x - from) / span) * (width - 2 * SIDE_MARGIN_PX);
  const yPx = (cover) => height - BOTTOM_MARGIN_PX - (cover / 100) * (height - TOP_MARGIN_PX - BOTTOM_MARGIN_PX);
  const verticalLine = (x, widthPx) => context.fillRect(xPx(x) - widthPx / 2, 0, widthPx, height);

  context.fillStyle = COLOURS.band;
  for (const [start, end] of bands) context.fillRect(xPx(start), 0, xPx(end) - xPx(start), height);

  for (const cover of [0, 50, 100]) {
    context.fillStyle = COLOURS.grid;
    context.fillRect(0, yPx(cover), width, 1);
    context.fillStyle = COLOURS.label;
    context.fillText(`${cover}%`, 12, yPx(cover) - 3);
  }

  context.fillStyle = COLOURS.mark;
  for (const mark of marks) verticalLine(mark, 3);

  const intervals = new Path2D();
  points.forEach(([x, , low, high], index) => {
    const [previousX, , previousLow, previousHigh] = points[index - 1] ?? [];
    if (low === undefined || previousLow === undefined || x - previousX >= maxGap) return;
    intervals.moveTo(xPx(previousX), yPx(previousLow));
    intervals.lineTo(xPx(previousX), yPx(previousHigh));
    intervals.lineTo(xPx(x), yPx(high));
    intervals.lineTo(xPx(x), yPx(low));
  });
  context.fillStyle = COLOURS.interval;
  context.fill(intervals);

  points.forEach(([x, cover], index) => {
    if (cover === null) return;
    const [previousX, previousCover] = points[index - 1] ?? [];
    const joinsPrevious = previousCover != null && x - previousX < maxGap;
    if (joinsPrevious) context.lineTo(xPx(x), yPx(cover));
    else context.moveTo(xPx(x), yPx(cover));
  });
  context.strokeStyle = COLOURS.curve;
  context.lineWidth = 2;
  context.stroke();

  context.fillStyle = COLOURS.cursor;
  if (cursor !== undefined) verticalLine(cursor, 1);
}
