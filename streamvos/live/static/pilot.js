// The pilot's page: the video with its masks, the cover, the state of the link, transects and corrections.
import { $, element, formatCover, get, isPressed, post, setAspect, showProblem, sleep, toggle } from "/static/common.js";
import { drawCoverCurve } from "/static/cover_curve.js";
import { Editor } from "/static/labelling/editor.js";

const CURVE_SPAN_S = 120;
const CURVE_MAX_GAP_S = 2;
const MIN_FRAME_INTERVAL_MS = 50; // drawing more often would take time from the analysis
const POLL_MS = 400;
const RETRY_MS = 500;
const LINK_TEXTS = { waiting: "Waiting for the sender", receiving: "Recording", lost: "Link lost. Reconnecting" };

const editor = new Editor();
let frozen = false;
let lastProblem = "";

const formatNumber = (value, digits, unit) => (value == null ? "–" : `${value.toFixed(digits)}${unit}`);
const formatDuration = (seconds) => new Date(1000 * seconds).toISOString().slice(11, 19); // hh:mm:ss

/** Gives the link badge's style and text. The state is null when the server does not answer. */
function linkStatus(state) {
  if (!state) return { style: "lost", text: "streamvos is not running" };
  if (state.disk_problem) return { style: "lost", text: "NOT RECORDING" };
  return { style: state.link, text: LINK_TEXTS[state.link] };
}

/** Gives the words that cover the video when it is not current, or "". */
function noticeText(state) {
  if (state?.analysis_problem) return "Analysis has stopped";
  return state?.link === "receiving" ? "" : linkStatus(state).text;
}

function transectText(state) {
  const count = state.transects_s.length;
  if (state.in_transect) {
    const [startS] = state.transects_s.at(-1);
    return `Transect ${count} has run for ${formatDuration(state.time_s - startS)}.`;
  }
  if (count) return "Between transects: this is recorded, and left out of the result.";
  return "Until a transect is started, the whole dive counts.";
}

function showStatistics(state) {
  const telemetry = {
    Distance: formatNumber(state.distance_m, 1, " m"),
    Depth: formatNumber(state.depth_m, 1, " m"),
  };
  const statistics = {
    Rate: formatNumber(state.frames_per_s, 1, " frames/s"),
    Stream: formatNumber(state.megabits_per_s, 1, " Mbit/s"),
    Delay: formatNumber(state.delay_ms, 0, " ms"),
    ...("distance_m" in state ? telemetry : {}),
    Recorded: formatDuration(state.time_s),
    "Lost packets": state.lost_packets,
    "Frames too damaged to count": state.frames_damaged,
    "Frames left for later": state.frames_left_for_later,
    "Free disk": formatNumber(state.free_gb, 0, " GB"),
    Source: state.source,
  };
  const rows = Object.entries(statistics).map(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]);
  $("#facts").replaceChildren(...rows.flat());
}

function showCurve(state) {
  const to = Math.max(state.time_s, CURVE_SPAN_S);
  const bands = state.transects_s.map(([startS, endS]) => [startS, endS ?? state.time_s]);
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

function showState(state) {
  const link = linkStatus(state);
  $("#link").textContent = link.text;
  $("#link").dataset.state = link.style;
  const notice = noticeText(state);
  $("#notice").textContent = notice;
  showCover(notice ? null : state);
  if (!state) return;

  const problem = state.disk_problem || state.analysis_problem || state.link_problem;
  if (problem !== lastProblem) showProblem(problem); // only on a change, so that the editor's messages stay
  lastProblem = problem;

  $("#start").disabled = state.in_transect;
  $("#end").disabled = !state.in_transect;
  $("#transect").textContent = transectText(state);
  showStatistics(state);
  showCurve(state);
}

/** Long-polls for a frame other than `lastFrame`. Resolves to the response, or to null if none came. */
async function fetchFrame(lastFrame) {
  const plain = isPressed($("#plain")) ? "&plain" : "";
  try {
    const response = await fetch(`/view.jpg?after=${lastFrame}${plain}`);
    return response.status === 200 ? response : null;
  } catch {
    await sleep(RETRY_MS);
    return null;
  }
}

function drawFrame(bitmap, frame) {
  setAspect(bitmap.width, bitmap.height);
  const view = $("#view");
  view.width = bitmap.width;
  view.height = bitmap.height;
  view.dataset.frame = frame;
  view.getContext("bitmaprenderer").transferFromImageBitmap(bitmap);
}

/** Keeps drawing the newest frame, except while the view is frozen or the tab is hidden. */
async function playVideo() {
  let lastFrame = -1;
  while (true) {
    const frameInterval = sleep(MIN_FRAME_INTERVAL_MS);
    const response = frozen || document.hidden ? null : await fetchFrame(lastFrame);
    if (response) {
      lastFrame = response.headers.get("X-Frame");
      const bitmap = await response.blob().then(createImageBitmap).catch(() => null);
      if (!bitmap) continue;
      drawFrame(bitmap, lastFrame);
    }
    await frameInterval;
  }
}

async function toggleFreeze() {
  await editor.whenSaved();
  const answer = await post(frozen ? "/resume" : "/freeze");
  if (!answer) return;
  frozen = !frozen;
  $("#freeze").textContent = frozen ? "Apply and go live" : "Freeze and correct";
  $("#viewport").hidden = frozen;
  $("#frozen").hidden = !frozen;
  $("#correcting").hidden = !frozen;
  if (frozen) editor.open(answer.frame);
  else editor.close();
}

$("#start").onclick = async () => showState(await post("/transect", { starting: true }));
$("#end").onclick = async () => showState(await post("/transect", { starting: false }));
$("#plain").onclick = () => toggle($("#plain"));
$("#freeze").onclick = toggleFreeze;

playVideo();
while (true) {
  showState(await get("/state"));
  await sleep(POLL_MS);
}
