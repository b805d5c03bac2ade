// The labelling page: which frame is in the editor, and propagation.
import { $, clamp, get, onKey, post, showProblem, sleep } from "/static/common.js";
import { axisFraction, drawCoverCurve } from "/static/cover_curve.js";
import { Editor } from "./editor.js";

const OPEN_DELAY_MS = 200; // how long the slider must rest before the editor opens
const POLL_MS = { propagating: 500, idle: 1500 };
const FRAMES_WITH_SHIFT = 25;

const editor = new Editor();
let state = null; // the server's latest description of the session
let frame = 0;
let previewing = false;
let openTimer = 0;

function drawTimeline() {
  const lastFrame = state.frames - 1;
  drawCoverCurve($("#curve"), { points: state.curve, from: 0, to: lastFrame, marks: state.labelled, cursor: frame });
}

function progressText() {
  if (state.running) return `${state.done} of ${state.frames}`;
  const count = state.labelled.length;
  return `${count} labelled ${count === 1 ? "frame" : "frames"}`;
}

function showState(newState) {
  if (!newState) return;
  const propagationEnded = state?.running && !newState.running;
  state = newState;
  $("#name").textContent = state.name;
  $("#folder").textContent = state.folder;
  $("#frame").max = state.frames - 1;
  $("#scrub").max = state.frames - 1;
  $("#propagate").textContent = state.running ? "Stop" : "Propagate";
  $("#progress").textContent = progressText();
  if (propagationEnded && state.error) showProblem(state.error);
  if (propagationEnded && editor.frame !== null) editor.open(frame, { fresh: true });
  drawTimeline();
}

async function refreshState() {
  showState(await get("/state"));
}

/** Moves to a frame. Only the newest is previewed, however fast the slider moves. The editor opens once it rests. */
async function goTo(wantedFrame) {
  frame = clamp(Math.round(wantedFrame) || 0, 0, state.frames - 1);
  $("#frame").value = frame;
  $("#scrub").value = frame;
  drawTimeline();
  clearTimeout(openTimer);
  if (previewing) return;
  previewing = true;
  let previewedFrame = null;
  while (previewedFrame !== frame) {
    previewedFrame = frame;
    await editor.preview(`/frames/${frame}.jpg?${Date.now()}`);
  }
  previewing = false;
  openTimer = setTimeout(() => editor.open(frame, { fresh: true }), OPEN_DELAY_MS);
}

function stepWithArrowKeys({ key, shiftKey }) {
  const direction = { ArrowLeft: -1, ArrowRight: 1 }[key];
  if (!direction) return false;
  goTo(frame + direction * (shiftKey ? FRAMES_WITH_SHIFT : 1));
  return true;
}

async function togglePropagation() {
  await editor.whenSaved();
  showState(await post(state.running ? "/stop" : "/propagate"));
}

$("#scrub").oninput = ({ target }) => goTo(target.value);
$("#frame").onchange = ({ target }) => {
  goTo(target.value);
  target.blur();
};
$("#curve").onclick = ({ target, offsetX }) => goTo(axisFraction(target, offsetX) * (state.frames - 1));
$("#previous").onclick = () => goTo(state.labelled.findLast((labelled) => labelled < frame) ?? frame);
$("#next").onclick = () => goTo(state.labelled.find((labelled) => labelled > frame) ?? frame);
$("#propagate").onclick = togglePropagation;
onKey(stepWithArrowKeys);
editor.onEdit = refreshState;

editor.open(0);
while (true) {
  await refreshState();
  await sleep(state?.running ? POLL_MS.propagating : POLL_MS.idle);
}
