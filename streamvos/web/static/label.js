// The labelling page: which frame is in the editor, and propagation.
import { $, call, drawCurve, onKey, pause, showProblem } from "./common.js";
import { Editor } from "./editor.js";

const editor = new Editor();
let [state, frame, previewing, settling] = [null, 0, false, 0];

function draw() {
  drawCurve($("#curve"), { points: state.curve, from: 0, to: state.frames - 1, marks: state.labelled, cursor: frame });
}

function show(fresh) {
  if (!fresh) return;
  const ended = state?.running && !fresh.running;
  state = fresh;
  $("#name").textContent = state.name;
  $("#folder").textContent = state.folder;
  $("#frame").max = $("#scrub").max = state.frames - 1;
  $("#propagate").textContent = state.running ? "Stop" : "Propagate";
  const labels = `${state.labelled.length} labelled frame${state.labelled.length === 1 ? "" : "s"}`;
  $("#progress").textContent = state.running ? `${state.done} of ${state.frames}` : labels;
  if (ended && state.error) showProblem(state.error);
  if (ended && editor.frame !== null) editor.open(frame, true);
  draw();
}

/** Only the newest frame is fetched, however fast the slider moves. The editor opens once it rests. */
async function go(to) {
  frame = Math.min(Math.max(Math.round(to) || 0, 0), state.frames - 1);
  $("#frame").value = $("#scrub").value = frame;
  draw();
  clearTimeout(settling);
  if (previewing) return;
  previewing = true;
  for (let shown = null; shown !== frame; ) await editor.preview(`/frames/${(shown = frame)}.jpg?${Date.now()}`);
  previewing = false;
  settling = setTimeout(() => editor.open(frame, true), 200);
}

$("#scrub").oninput = ({ target }) => go(target.value);
$("#frame").onchange = ({ target }) => (go(target.value), target.blur());
$("#curve").onclick = ({ offsetX, target }) => go(((offsetX - 8) / (target.clientWidth - 16)) * (state.frames - 1));
$("#previous").onclick = () => go(state.labelled.findLast((labelled) => labelled < frame) ?? frame);
$("#next").onclick = () => go(state.labelled.find((labelled) => labelled > frame) ?? frame);
$("#propagate").onclick = async () => {
  await editor.settled();
  show(await call(state.running ? "/stop" : "/propagate", {}));
};
onKey(({ key, shiftKey }) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
  if (step) go(frame + step * (shiftKey ? 25 : 1));
  return step;
});
editor.onEdit = async () => show(await call("/state"));

editor.open(0);
for (;;) {
  show(await call("/state"));
  await pause(state?.running ? 500 : 1500);
}
