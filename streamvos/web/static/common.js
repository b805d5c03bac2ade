// What every page needs: calls to the server, the error banner, small DOM helpers and keyboard shortcuts.

const UNREACHABLE = "The server does not answer. What was saved is safe; start the command again to go on.";

export const $ = (selector) => document.querySelector(selector);
export const $$ = (selector) => [...document.querySelectorAll(selector)];
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** Shows a message in the error banner. An empty one hides it. */
export function showProblem(text) {
  $("#problem").textContent = text;
  $("#problem").hidden = !text;
}

async function fetchJson(path, options) {
  try {
    const response = await fetch(path, options);
    const body = await response.json();
    if (!response.ok) {
      showProblem(body.error);
      return null;
    }
    if ($("#problem").textContent === UNREACHABLE) showProblem("");
    return body;
  } catch {
    showProblem(UNREACHABLE);
    return null;
  }
}

/** Gets JSON from the server. Shows any failure, and then gives null. */
export function get(path) {
  return fetchJson(path);
}

/** Posts JSON to the server, and gives its answer. Shows any failure, and then gives null. */
export function post(path, body = {}) {
  const headers = { "Content-Type": "application/json" };
  return fetchJson(path, { method: "POST", headers, body: JSON.stringify(body) });
}

/** Creates an element with the given properties and children. */
export function element(tag, properties, ...children) {
  const created = Object.assign(document.createElement(tag), properties);
  created.append(...children);
  return created;
}

/** Loads a URL into an image. Resolves to whether it could be decoded. */
export async function loadImage(image, url) {
  image.src = url;
  try {
    await image.decode();
    return true;
  } catch {
    return false;
  }
}

/** Tells the layout the shape of the picture that it has to fit. */
export function setAspect(width, height) {
  document.body.style.setProperty("--aspect", width / height);
}

/** Tells whether a toggle button is on. */
export function isPressed(button) {
  return button.ariaPressed === "true";
}

/** Flips a toggle button. */
export function toggle(button) {
  button.ariaPressed = !isPressed(button);
}

/** Adds a handler of key presses, which returns true if it used the key. Typing and browser shortcuts pass it by. */
export function onKey(handler) {
  addEventListener("keydown", (event) => {
    const isTyping = event.target.matches("input:not([type=range], [type=checkbox])");
    const isBrowserShortcut = event.altKey || ((event.ctrlKey || event.metaKey) && event.key !== "z");
    if (isTyping || isBrowserShortcut) return;
    if (handler(event)) event.preventDefault();
  });
}

/** Clicks the visible button whose data-key is the pressed key. */
function clickShortcutButton(event) {
  const key = event.key.toLowerCase();
  const visibleButtons = $$("button[data-key]").filter((button) => button.offsetParent);
  const button = visibleButtons.find((candidate) => candidate.dataset.key.toLowerCase() === key);
  if (!button) return false;
  if (!event.repeat) button.click();
  return true;
}

onKey(clickShortcutButton);
history.replaceState(null, "", "/"); // the token is in a cookie now, and need not be on the screen

/** Words a cover in percent, or its range, rounded outwards, if the cover is null. */
export function formatCover(cover, [low, high], digits) {
  return cover === null ? `${Math.floor(low)} to ${Math.ceil(high)}%` : `${cover.toFixed(digits)}%`;
}
