// The pilot's page.
import { $, call, drawCurve, element, pause, showProblem, toggle } from "./common.js";
import { Editor } from "./editor.js";

const CURVE_S = 120;
const LEAST_FRAME_MS = 50; // drawing more often would take time from the analysis
const LINK = { waiting: "Waiting for the sender", receiving: "Recording", lost: "Link lost. Reconnecting" };
const editor = new Editor();
let [frozen, trouble] = [false, ""];

const number = (value, digits, unit) => (value == null ? "–" : `${value.toFixed(digits)}${unit}`);
const clock = (seconds) => new Date(1000 * seconds).toISOString().slice(11, 19);

function show(state) {
  const link = !state ? "lost" : state.disk_problem ? "lost" : state.link;
  const words = !state ? "streamvos is not running" : state.disk_problem ? "NOT RECORDING" : LINK[state.link];
  Object.assign($("#link"), { textContent: words }).dataset.state = link;
  $("#notice").textContent = state?.analysis_problem ? "Analysis has stopped" : state?.link === "receiving" ? "" : words;
  $("#cover").textContent = number($("#notice").textContent ? null : state.cover_pct, 0, "%");
  if (!state) return;
  const now = state.disk_problem || state.analysis_problem || state.link_problem;
  if (now !== trouble) showProblem((trouble = now));
  const [count, last] = [state.transects_s.length, state.transects_s.at(-1)];
  [$("#start").disabled, $("#end").disabled] = [state.in_transect, !state.in_transect];
  $("#transect").textContent = state.in_transect
    ? `Transect ${count} has run for ${clock(state.time_s - last[0])}.`
    : count ? "Between transects: this is recorded, and left out of the result." : "Until a transect is started, the whole dive counts.";
  const facts = {
    Rate: number(state.frames_per_s, 1, " frames/s"),
    Stream: number(state.megabits_per_s, 1, " Mbit/s"),
    Delay: number(state.delay_ms, 0, " ms"),
    ...("distance_m" in state && { Distance: number(state.distance_m, 1, " m"), Depth: number(state.depth_m, 1, " m") }),
    Recorded: clock(state.time_s),
    "Lost packets": state.lost_packets,
    "Frames too damaged to count": state.frames_damaged,
    "Frames left for later": state.frames_left_for_later,
    "Free disk": number(state.free_gb, 0, " GB"),
    Source: state.source,
  };
  $("#facts").replaceChildren(...Object.entries(facts).flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]));
  const [to, bands] = [Math.max(state.time_s, CURVE_S), state.transects_s.map(([start, end]) => [start, end ?? state.time_s])];
  drawCurve($("#curve"), { points: state.curve, from: to - CURVE_S, to, bands, gap: 2 });
}

async function followVideo() {
  for (let after = -1; ; ) {
    const rest = pause(LEAST_FRAME_MS);
    const plain = $("#plain").ariaPressed === "true" ? "&plain" : "";
    const response = frozen || document.hidden ? null : await fetch(`/view.jpg?after=${after}${plain}`).catch(() => pause(500));
    if (response?.status === 200) {
      after = response.headers.get("X-Frame");
      const picture = await response.blob().then(createImageBitmap).catch(() => null);
      if (!picture) continue;
      document.body.style.setProperty("--aspect", picture.width / picture.height);
      Object.assign($("#view"), { width: picture.width, height: picture.height }).dataset.frame = after;
      $("#view").getContext("bitmaprenderer").transferFromImageBitmap(picture);
    }
    await rest;
  }
}

$("#start").onclick = async () => show(await call("/transect", { starting: true }));
$("#end").onclick = async () => show(await call("/transect", { starting: false }));
$("#plain").onclick = () => toggle($("#plain"));
$("#freeze").onclick = async () => {
  await editor.settled();
  const answer = await call(frozen ? "/resume" : "/freeze", {});
  if (!answer) return;
  frozen = !frozen;
  $("#freeze").textContent = frozen ? "Apply and go live" : "Freeze and correct";
  [$("#viewport").hidden, $("#frozen").hidden, $("#correcting").hidden] = [frozen, !frozen, !frozen];
  if (frozen) editor.open(answer.frame);
  else editor.close();
};

followVideo();
for (;;) {
  show(await call("/state"));
  await pause(400);
}
