// The labelling page: which frame is in the editor, the timeline, and propagation.
import { $, clamp, element, get, onKey, post, showProblem, sleep } from "/static/common.js";
import { axisFraction, drawCoverCurve } from "/static/cover_curve.js";
import { Editor } from "./editor.js";

const POLL_MS = { propagating: 500, idle: 1000 };
const FRAMES_WITH_SHIFT = 25;
const OTHER_VIDEO = "The command has moved on to another video, so nothing more is saved here. Reload the page.";

const editor = new Editor({ hasPreviews: true });
let state = null; // the server's latest description of the session
let shownRevision = null; // of the state that the editor's labels are known to match
let wakePoller = () => {};

const leftOutAround = (frame) => state.left_out.find(([first, end]) => frame >= first && frame < end);

/** Goes from a frame in one direction to the first that the trim keeps. That may lie outside the video. */
function nextKept(frame, direction) {
  const stretch = leftOutAround(frame);
  return stretch ? nextKept(direction > 0 ? stretch[1] : stretch[0] - 1, direction) : frame;
}

function keptRange() {
  return [nextKept(0, 1), nextKept(state.frames - 1, -1)];
}

function coverText() {
  const { has_frame: hasFrame, cover_pct: cover } = state.curve;
  if (leftOutAround(editor.frame)) return "This frame is left out";
  if (state.frame !== editor.frame) return "Cover here: …";
  if (!hasFrame) return "Cover here: not propagated yet";
  return cover === null ? "No cover here: damaged, or no seabed" : `Cover here: ${cover.toFixed(1)}%`;
}

function progressText() {
  if (state.running) return `Propagating: ${state.done} frames`;
  return state.curve.stale_from === null ? "" : "The dashed curve is out of date. Propagate again.";
}

function showTimeline() {
  const [from, to] = keptRange();
  const { points, step, stale_from: staleFrom } = state.curve;
  Object.assign($("#scrub"), { min: from, max: to, value: editor.frame });
  $("#cover").textContent = coverText();
  drawCoverCurve($("#curve"), {
    points,
    from,
    to,
    maxGap: step + 1,
    staleFrom: staleFrom ?? Infinity,
    marks: state.labelled,
    suggestions: state.suggested,
    leftOut: state.left_out,
    cursor: editor.frame,
    hasTicks: true,
  });
  for (const button of $("#labelled").children) button.ariaPressed = Number(button.value) === editor.frame;
}

/** Lists frames as buttons. They are replaced only if they differ, which would lose a click. */
function showFrameList(list, frames) {
  if (list.dataset.frames === frames.join()) return;
  list.dataset.frames = frames.join();
  const buttonTo = (frame) => element("button", { value: frame, onclick: () => move(() => frame) }, frame);
  list.replaceChildren(...frames.map(buttonTo));
}

function showState() {
  $("#name").textContent = state.name;
  $("#folder").textContent = state.folder;
  $("#frame").max = state.frames - 1;
  $("#propagate").textContent = state.running ? "Stop" : "Propagate";
  $("#progress").textContent = progressText();
  $("#labelled-count").textContent = state.labelled.length;
  $("#suggestions").hidden = !state.suggested.length;
  showFrameList($("#labelled"), state.labelled);
  showFrameList($("#suggested"), state.suggested);
  showTimeline();
}

async function refreshState() {
  const newState = await get(`/state?frame=${editor.frame ?? 0}`);
  if (!newState) return;
  if (newState.video !== editor.video) {
    if ($("#problem").hidden) showProblem(OTHER_VIDEO);
    return;
  }
  if (newState.error && newState.error !== state?.error) showProblem(newState.error);
  state = newState;
  if (editor.frame === null) goTo(sessionStorage.getItem(editor.video) ?? keptRange()[0]);
  showState();
  const { revision } = state;
  if (revision !== shownRevision) editor.refresh().then((isShown) => isShown && (shownRevision = revision));
}

function goTo(wantedFrame) {
  const frame = clamp(Math.round(wantedFrame) || 0, 0, state.frames - 1);
  $("#frame").value = frame;
  if (frame === editor.frame) return;
  editor.open(frame);
  sessionStorage.setItem(editor.video, frame);
  showTimeline();
  wakePoller();
}

/** Moves to the frame that `choose` picks, if any. A stroke that is being drawn ends first, on its own frame. */
function move(choose) {
  if (state) editor.afterGesture(() => goTo(choose(editor.frame) ?? editor.frame));
}

function stepWithArrowKeys({ key, shiftKey }) {
  const direction = { ArrowLeft: -1, ArrowRight: 1 }[key];
  if (!direction) return false;
  const step = direction * (shiftKey ? FRAMES_WITH_SHIFT : 1);
  move((frame) => clamp(nextKept(frame + step, direction), ...keptRange()));
  return true;
}

async function togglePropagation() {
  const path = state?.running ? "/stop" : "/propagate";
  await editor.whenSaved();
  await post(path, { video: editor.video });
  wakePoller();
}

function nextSuggested(frame) {
  return state.suggested.find((suggested) => suggested > frame) ?? state.suggested[0];
}

function frameOnCurve({ target, offsetX }) {
  const [from, to] = keptRange();
  return clamp(from + axisFraction(target, offsetX) * (to - from), from, to);
}

$("#scrub").oninput = ({ target }) => move(() => target.value);
$("#frame").onchange = ({ target }) => move(() => target.value);
$("#frame").onkeyup = ({ key, target }) => key === "Enter" && target.blur();
$("#curve").onclick = (event) => move(() => frameOnCurve(event));
$("#previous").onclick = () => move((frame) => state.labelled.findLast((labelled) => labelled < frame));
$("#next").onclick = () => move((frame) => state.labelled.find((labelled) => labelled > frame));
$("#next-suggested").onclick = () => move((frame) => nextSuggested(frame));
$("#propagate").onclick = togglePropagation;
$("#problem").onclick = () => showProblem("");
onKey(stepWithArrowKeys);
editor.onEdit = () => wakePoller();

while (!(await editor.connect())) await sleep(POLL_MS.idle);
while (true) {
  const woken = new Promise((resolve) => (wakePoller = resolve));
  await refreshState();
  await Promise.race([woken, sleep(state?.running ? POLL_MS.propagating : POLL_MS.idle)]);
}
