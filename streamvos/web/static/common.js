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

/** Sends a request, and gives whether it was `ok` and its JSON `body`. That is null if the server does not answer. */
export async function request(path, options) {
  try {
    const response = await fetch(path, options);
    const body = await response.json();
    if ($("#problem").textContent === UNREACHABLE) showProblem("");
    return { ok: response.ok, body };
  } catch {
    showProblem(UNREACHABLE);
    return { ok: false, body: null };
  }
}

/** Gives the options of a request that posts JSON. */
export function jsonPost(body) {
  return { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
}

async function fetchJson(path, options) {
  const { ok, body } = await request(path, options);
  if (body && !ok) showProblem(body.error);
  return ok ? body : null;
}

/** Gets JSON from the server. Shows any failure, and then gives null. */
export function get(path) {
  return fetchJson(path);
}

/** Posts JSON to the server, and gives its answer. Shows any failure, and then gives null. */
export function post(path, body = {}) {
  return fetchJson(path, jsonPost(body));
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

/** Tells whether keys are meant as text. In a `data-form`, that holds for its buttons too, which Tab passes through. */
function isTyping({ target }) {
  const fields = "input:not([type=range], [type=checkbox]), select, textarea, [data-form] *";
  return target.matches(fields) || $("dialog[open]") !== null;
}

/** Adds a handler of key presses, which returns true if it used the key. Typing and browser shortcuts pass it by. */
export function onKey(handler) {
  addEventListener("keydown", (event) => {
    const isUndoOrRedo = ["z", "y"].includes(event.key.toLowerCase());
    const isBrowserShortcut = event.altKey || ((event.ctrlKey || event.metaKey) && !isUndoOrRedo);
    if (isTyping(event) || isBrowserShortcut) return;
    if (handler(event)) event.preventDefault();
  });
}

/** Clicks the visible button whose data-key is the pressed key. Shift-Z stands for Y, as both mean redo. */
function clickShortcutButton(event) {
  const pressed = event.key.toLowerCase();
  const key = pressed === "z" && event.shiftKey ? "y" : pressed;
  const visibleButtons = $$("button[data-key]").filter((button) => button.offsetParent);
  const button = visibleButtons.find((candidate) => candidate.dataset.key.toLowerCase() === key);
  if (!button) return false;
  if (!event.repeat) button.click();
  return true;
}

/** Takes the focus off a form's button or box that was clicked with a pointer, so that shortcuts work again. */
function releaseFocus({ target, detail }) {
  if (detail > 0 && target.matches("[data-form] :is(button, [type=checkbox])")) target.blur();
}

addEventListener("click", releaseFocus);
onKey(clickShortcutButton);
history.replaceState(null, "", "/"); // the token is in a cookie now, and need not be on the screen

/** Words a cover in percent, or its range, rounded outwards, if the cover is null. */
export function formatCover(cover, [low, high], digits) {
  return cover === null ? `${Math.floor(low)} to ${Math.ceil(high)}%` : `${cover.toFixed(digits)}%`;
}
