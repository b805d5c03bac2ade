// The pilot's page: the video with its masks, the cover, the state of the link, corrections and the end of the dive.
import {
  $, $$, element, formatCover, get, isPressed, post, setAspect, showProblem, sleep, toggle,
} from "/static/common.js";
import { drawCoverCurve } from "/static/cover_curve.js";
import { Editor } from "/static/labelling/editor.js";
import { formatDuration, TransectPanel } from "./transects.js";

const CURVE_SPAN_S = 120;
const CURVE_MAX_GAP_S = 2;
const MIN_FRAME_INTERVAL_MS = 50; // drawing more often would take time from the analysis
const POLL_MS = 400;
const RETRY_MS = 500;
const REFUSAL_MS = 6000;
const LINK_TEXTS = { waiting: "Waiting for the sender", receiving: "Recording", lost: "Link lost. Reconnecting" };
const PROBLEMS = ["disk", "link", "decoder", "analysis", "telemetry"];

const editor = new Editor();
const transects = new TransectPanel(actAndShow, ask);
let frozen = false;
let isToggling = false;
let endingStage = null;
let actions = 0; // counts those begun and ended, so that a state from before one is not shown after it

const formatNumber = (value, digits, unit) => (value == null ? "–" : `${value.toFixed(digits)}${unit}`);

/** Posts what the pilot did. A refusal is shown for a while, or until the next thing succeeds. */
async function act(path, body) {
  actions += 1;
  const answer = await post(path, body);
  actions += 1;
  const refusal = answer ? "" : $("#problem").textContent;
  showProblem(refusal);
  if (refusal) setTimeout(() => $("#problem").textContent === refusal && showProblem(""), REFUSAL_MS);
  return answer;
}

async function actAndShow(path, body) {
  const state = await act(path, body);
  if (state) showState(state);
}

/** Asks before something that is hard to undo, without stopping the video. Resolves to whether it was confirmed. */
function ask(question, action) {
  const dialog = $("#question");
  $("#question p").textContent = question;
  $("#confirm").textContent = action;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(dialog.returnValue === "yes");
  });
}

/** Gives the link badge's style and text. The state is null when the server does not answer. */
function linkStatus(state) {
  if (!state) return { style: "lost", text: "streamvos is not running" };
  if (state.disk_problem) return { style: "lost", text: "NOT RECORDING" };
  if (state.link_problem && state.link !== "receiving") return { style: "lost", text: "No video" };
  return { style: state.link, text: LINK_TEXTS[state.link] };
}

/** Gives the words that cover the video when it is not current, or "". */
function noticeText(state) {
  if (state?.analysis_problem) return "Analysis has stopped";
  if (state?.decoder_problem) return "No picture";
  return state?.link === "receiving" ? "" : linkStatus(state).text;
}

/** Shows each problem for exactly as long as the server reports it. */
function showAlerts(state) {
  const texts = PROBLEMS.map((part) => state?.[`${part}_problem`]).filter(Boolean);
  if ($("#alerts").textContent === texts.join("")) return;
  $("#alerts").replaceChildren(...texts.map((text) => element("p", {}, text)));
}

function statistics(state) {
  const isReceiving = state.link === "receiving";
  const telemetry = {
    Distance: formatNumber(state.distance_m, 1, " m"),
    Depth: formatNumber(state.depth_m, 1, " m"),
  };
  const rareLosses = {
    "Packets of no use": state.packets_ignored,
    "Frames before a keyframe": state.frames_skipped,
    "Frames not written to disk": state.frames_not_written,
  };
  return {
    ...("distance_m" in state ? telemetry : {}),
    "Dive time": formatDuration(state.time_s),
    Rate: formatNumber(state.frames_per_s, 1, " frames/s"),
    Stream: formatNumber(state.megabits_per_s, 1, " Mbit/s"),
    Delay: formatNumber(isReceiving ? state.delay_ms : null, 0, " ms"),
    "Lost packets": state.lost_packets,
    ...Object.fromEntries(Object.entries(rareLosses).filter(([, count]) => count)),
    "Frames too damaged to count": state.frames_damaged ?? "–",
    "Frames left for later": state.frames_left_for_later ?? "–",
    "Free disk": formatNumber(state.free_gb, 0, " GB"),
    Source: state.source,
  };
}

function showStatistics(state) {
  const entries = Object.entries(state ? statistics(state) : {});
  $("#facts").replaceChildren(...entries.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]));
}

function showCurve(state) {
  const to = Math.max(state.time_s, CURVE_SPAN_S);
  const counted = state.transects.filter((transect) => !transect.is_slip);
  const bands = counted.map((transect) => [transect.start_s, transect.end_s ?? state.time_s]);
  drawCoverCurve($("#curve"), { points: state.curve, from: to - CURVE_SPAN_S, to, bands, maxGap: CURVE_MAX_GAP_S });
}

/** Shows the cover with its interval, or the range alone if that is too wide for a figure. */
function showCover(state) {
  const limits = state?.cover_ci95_pct;
  const isWide = Boolean(limits) && state.cover_pct === null;
  $("#cover").textContent = limits ? formatCover(state.cover_pct, limits, 0) : "–";
  $("#interval").textContent = limits ? `95% interval ${formatCover(null, limits)}, with model error.` : "";
  $("#doubt").classList.toggle("wide", isWide);
}

/** Puts the stage of the results in the place of everything else. Null brings the dive back. */
function showEnding(stage, problem = "") {
  endingStage = stage;
  $("#ending").hidden = !stage;
  for (const part of $$("main, aside")) part.hidden = Boolean(stage);
  if (!stage) return;
  showProblem("");
  $("#question").close();
  $("#ending-problem").textContent = problem;
  for (const line of $$("#ending [data-stage]")) line.hidden = !line.dataset.stage.split(" ").includes(stage);
}

function showState(state) {
  if (state?.ending) return showEnding(state.ending.stage, state.ending.problem);
  if (!state && endingStage) return showEnding("unknown");
  showEnding(null);
  const link = linkStatus(state);
  $("#link").textContent = link.text;
  $("#link").dataset.state = link.style;
  const notice = noticeText(state);
  $("#notice").textContent = notice;
  $("#end-dive").disabled = !state;
  $("#freeze").disabled = !frozen && (state?.delay_ms == null || Boolean(state.analysis_problem));
  showCover(notice ? null : state);
  showAlerts(state);
  $("#mask-problem").textContent = state?.mask_problem ?? "";
  showStatistics(state);
  transects.show(state);
  if (state) showCurve(state);
}

/** Long-polls for a frame other than `lastFrame`. Resolves to the response, or to null if none came. */
async function fetchFrame(lastFrame) {
  const plain = isPressed($("#plain")) ? "&plain" : "";
  const response = await fetch(`/view.jpg?after=${lastFrame}${plain}`).catch(() => null);
  if (!response?.ok) await sleep(RETRY_MS);
  return response?.status === 200 ? response : null;
}

function drawFrame(bitmap, frame) {
  setAspect(bitmap.width, bitmap.height);
  const view = $("#view");
  view.width = bitmap.width;
  view.height = bitmap.height;
  view.dataset.frame = frame;
  view.getContext("bitmaprenderer").transferFromImageBitmap(bitmap);
}

const isPlaying = () => !frozen && !isToggling && !document.hidden && !endingStage;

/** Keeps drawing the newest frame, except while the view is frozen or the tab is hidden. */
async function playVideo() {
  while (true) {
    const frameInterval = sleep(MIN_FRAME_INTERVAL_MS);
    const response = isPlaying() ? await fetchFrame($("#view").dataset.frame ?? -1) : null;
    const bitmap = await response?.blob().then(createImageBitmap).catch(() => null);
    if (bitmap && isPlaying()) drawFrame(bitmap, response.headers.get("X-Frame"));
    await frameInterval;
  }
}

/** Opens the frame that is on the screen in the editor, or applies the correction and goes back to the video. */
async function toggleFreeze() {
  if (isToggling) return;
  isToggling = true;
  await editor.whenSaved();
  const answer = await (frozen ? act("/resume") : act("/freeze", { frame: Number($("#view").dataset.frame ?? -1) }));
  isToggling = false;
  if (!answer) return;
  frozen = !frozen;
  $("#freeze").textContent = frozen ? "Apply and go live" : "Freeze and correct";
  $("#viewport").hidden = frozen;
  $("#frozen").hidden = !frozen;
  $("#correcting").hidden = !frozen;
  if (frozen) editor.open(answer.frame);
  else editor.close();
}

async function endDive() {
  if (!(await ask("End the dive? Recording stops, and the results are made.", "End dive"))) return;
  await editor.whenSaved();
  await actAndShow("/end-dive");
}

$("#plain").onclick = () => toggle($("#plain"));
$("#freeze").onclick = toggleFreeze;
$("#end-dive").onclick = endDive;

playVideo();
while (endingStage !== "done" && endingStage !== "failed") {
  const actionsBefore = actions;
  const state = await get("/state");
  if (actions === actionsBefore || state?.ending) showState(state);
  await sleep(POLL_MS);
}
