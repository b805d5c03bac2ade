// What every page needs: calls to the server, shortcuts and the cover curve.

export const $ = (selector) => document.querySelector(selector);
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const UNREACHABLE = "The server does not answer. What was saved is safe; start the command again to go on.";

history.replaceState(null, "", "/"); // the token is in a cookie now, and need not be on the screen

export function showProblem(text) {
  $("#problem").textContent = text;
  $("#problem").hidden = !text;
}

/** Gets, or posts `body`. Shows any failure, and then gives null. */
export async function call(path, body) {
  const options = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  try {
    const response = await fetch(path, options);
    const answer = await response.json();
    if (!response.ok) showProblem(answer.error);
    else if ($("#problem").textContent === UNREACHABLE) showProblem("");
    return response.ok ? answer : null;
  } catch {
    showProblem(UNREACHABLE);
    return null;
  }
}

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function toggle(button) {
  button.ariaPressed = button.ariaPressed !== "true";
  return button.ariaPressed === "true";
}

export function onKey(handle) {
  addEventListener("keydown", (event) => {
    const typing = event.target.matches("input:not([type=range], [type=checkbox])");
    const browsers = event.altKey || ((event.ctrlKey || event.metaKey) && event.key !== "z");
    if (!typing && !browsers && handle(event)) event.preventDefault();
  });
}

onKey((event) => {
  const named = (button) => button.dataset.key.toLowerCase() === event.key.toLowerCase() && button.offsetParent;
  const button = [...document.querySelectorAll("button[data-key]")].find(named);
  if (!event.repeat) button?.click();
  return button;
});

/** `points` are [x, cover or null]. `marks` are lines at some x, and `bands` are shaded between two. */
export function drawCurve(canvas, { points, from, to, marks = [], bands = [], cursor, gap = Infinity }) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  const x = (value) => 8 + ((value - from) / (to - from || 1)) * (width - 16);
  const y = (cover) => height - 3 - (cover / 100) * (height - 16);
  const fill = (colour, ...box) => ((pen.fillStyle = colour), pen.fillRect(...box));
  for (const [start, end] of bands) fill("#1d6b3f88", x(start), 0, x(end) - x(start), height);
  for (const cover of [0, 50, 100]) {
    fill("#3a4f5e", 0, y(cover), width, 1);
    pen.fillStyle = "#9db0bd";
    pen.fillText(`${cover}%`, 12, y(cover) - 3);
  }
  for (const mark of marks) fill("#ffd54a", x(mark) - 1.5, 0, 3, height);
  points.forEach(([at, cover], index) => {
    const [before, known] = points[index - 1] ?? [];
    if (cover !== null) pen[known != null && at - before < gap ? "lineTo" : "moveTo"](x(at), y(cover));
  });
  Object.assign(pen, { strokeStyle: "#ff6b4a", lineWidth: 2 }).stroke();
  if (cursor !== undefined) fill("white", x(cursor) - 0.5, 0, 1, height);
}
