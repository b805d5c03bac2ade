// The mask editor. The server holds the labels and saves each edit; this sends gestures and shows what comes back.
import {
  $, $$, clamp, get, isPressed, loadImage, onKey, post, setAspect, showProblem, sleep, toggle,
} from "/static/common.js";
import { ClassList } from "./class_list.js";

const TOOL_HINTS = {
  click:
    "Click a colony to add it; Shift-click adds to the last one. " +
    "Right-click cuts the last one back, or removes what is there.",
  brush: "Drag to paint the class. Right-drag erases.",
  erase: "Drag to erase.",
};
const PREPARE_DELAY_MS = 250; // frames that are only stepped through are not prepared for clicks
const RIGHT_BUTTON = 2;
const CLICK_RADIUS_PX = 5;

export class Editor {
  /** The index of the open frame, or null. */
  frame = null;
  /** Called after each edit has been answered. */
  onEdit = () => {};

  #classList = new ClassList();
  #tool;
  #state = null; // the server's latest description of the open frame
  #readyForClicks = false;
  #stroke = null; // the brush stroke that is being drawn
  #pointer = null;
  #pendingEdits = Promise.resolve(); // a chain, so that edits reach the server in order
  #generation = 0; // counts each open and close, so that late answers about an earlier frame are dropped

  constructor() {
    for (const button of $$("[data-tool]")) button.onclick = () => this.#selectTool(button.dataset.tool);
    for (const action of ["undo", "clear", "accept"]) $(`#${action}`).onclick = () => this.#sendEdit({ action });
    $("#hide").onclick = () => this.#toggleMask();
    $("#picture").onload = ({ target }) => setAspect(target.naturalWidth, target.naturalHeight);

    const ink = $("#ink");
    ink.oncontextmenu = (event) => event.preventDefault();
    ink.onpointerdown = (event) => this.#onPointerDown(event);
    ink.onpointermove = (event) => this.#onPointerMove(event);
    ink.onpointerup = () => this.#endStroke();
    ink.onpointercancel = () => this.#endStroke();
    ink.onpointerleave = () => this.#onPointerLeave();
    onKey((event) => this.#resizeBrush(event));
    this.#selectTool("click");
  }

  /** Opens a frame for editing. With `fresh`, an unedited proposal is made again. */
  async open(frame, { fresh = false } = {}) {
    this.#generation += 1;
    const generation = this.#generation;
    await this.#pendingEdits;
    const state = await get(`/editor/${frame}${fresh ? "?fresh" : ""}`);
    if (!state || generation !== this.#generation) return;
    await loadImage($("#picture"), `/editor/${frame}.jpg`);
    if (generation !== this.#generation) return;
    this.frame = frame;
    this.#readyForClicks = false;
    this.#showState(state);
    this.#prepareForClicks();
  }

  /** Stops editing, and hides the mask. */
  close() {
    this.#generation += 1;
    this.frame = null;
    this.#state = null;
    $("#layer").hidden = true;
    this.#updateControls();
  }

  /** Shows a picture that cannot be edited, as while scrubbing. */
  async preview(url) {
    this.close();
    await loadImage($("#picture"), url);
  }

  /** Resolves when all edits so far are saved. */
  whenSaved() {
    return this.#pendingEdits;
  }

  /** Has the server compute SAM's image embedding, so that the first click is quick. */
  async #prepareForClicks() {
    const generation = this.#generation;
    await sleep(PREPARE_DELAY_MS);
    if (generation !== this.#generation || this.#tool !== "click" || this.frame === null) return;
    const answer = await post(`/editor/${this.frame}/prepare`);
    if (generation === this.#generation) this.#readyForClicks = answer?.ready;
    this.#updateControls();
  }

  #selectTool(tool) {
    this.#tool = tool;
    for (const button of $$("[data-tool]")) button.ariaPressed = button.dataset.tool === tool;
    $("#tool-hint").textContent = TOOL_HINTS[tool];
    if (!this.#readyForClicks) this.#prepareForClicks();
    this.#updateControls();
  }

  #toggleMask() {
    toggle($("#hide"));
    $("#layer").style.visibility = isPressed($("#hide")) ? "hidden" : "";
  }

  #resizeBrush({ key }) {
    if (key === "[") $("#width").value *= 0.75;
    if (key === "]") $("#width").value *= 1.35;
    this.#drawInk();
  }

  #showState(state) {
    this.#state = state;
    $("#layer").src = state.layer;
    $("#layer").hidden = false;
    this.#classList.update(state.classes);
    this.#updateControls();
  }

  #statusText() {
    if (!this.#state) return "…";
    const origin = this.#state.saved ? "your label, saved." : "the model's proposal, not saved.";
    const status = `Frame ${this.#state.frame}: ${origin}`;
    if (this.#tool !== "click") return status;
    return `${status} ${this.#readyForClicks ? "Ready for clicks." : "Preparing for clicks…"}`;
  }

  #updateControls() {
    $("#editor-status").textContent = this.#statusText();
    $("#undo").disabled = !this.#state?.can_undo;
    $("#accept").disabled = !this.#state || this.#state.saved;
    this.#drawInk();
  }

  /** Queues an edit of the frame that is open now, with the class that is selected now. */
  #sendEdit(edit) {
    const frame = this.frame;
    if (frame === null) return;
    const body = { ...edit, class_id: this.#classList.selectedId };
    this.#pendingEdits = this.#pendingEdits.then(async () => {
      const state = await post(`/editor/${frame}`, body);
      if (state) showProblem("");
      if (state && frame === this.frame) this.#showState(state);
      else this.#drawInk();
      this.onEdit();
    });
  }

  /** Gives a pointer's x and y as fractions of the picture's sides. A stroke may run some way outside it. */
  #pointOf({ clientX, clientY }) {
    const box = $("#ink").getBoundingClientRect();
    const x = (clientX - box.left) / box.width;
    const y = (clientY - box.top) / box.height;
    return [clamp(x, -0.5, 1.5), clamp(y, -0.5, 1.5)];
  }

  #onPointerDown(event) {
    const negative = event.button === RIGHT_BUTTON || event.altKey;
    const points = [this.#pointOf(event)];
    document.activeElement.blur();
    if (this.#tool === "click") {
      const positiveAction = event.shiftKey ? "extend" : "add";
      this.#sendEdit({ action: negative ? "remove" : positiveAction, points });
      return;
    }
    event.target.setPointerCapture(event.pointerId);
    this.#stroke = { action: negative ? "erase" : this.#tool, points, width: Number($("#width").value) };
    this.#drawInk();
  }

  #onPointerMove(event) {
    this.#pointer = this.#pointOf(event);
    this.#stroke?.points.push(this.#pointer);
    this.#drawInk();
  }

  #onPointerLeave() {
    this.#pointer = null;
    this.#drawInk();
  }

  #endStroke() {
    if (this.#stroke) this.#sendEdit(this.#stroke);
    this.#stroke = null;
  }

  /** Draws what is not part of the mask: the unfinished stroke, the brush's outline and the last object's clicks. */
  #drawInk() {
    const ink = $("#ink");
    ink.width = ink.clientWidth; // setting the size also clears it
    ink.height = ink.clientHeight;
    const context = ink.getContext("2d");
    if (this.#stroke) {
      const colour = this.#stroke.action === "erase" ? "#000000" : this.#classList.selectedColour;
      drawStroke(context, this.#stroke, `${colour}88`);
    }
    if (this.#pointer && this.#tool !== "click") {
      drawCircle(context, this.#pointer, ($("#width").value * ink.width) / 2, "white");
    }
    for (const [x, y, positive] of this.#state?.clicks ?? []) {
      drawCircle(context, [x, y], CLICK_RADIUS_PX, positive ? "white" : "black");
    }
  }
}

function drawStroke(context, stroke, colour) {
  const { width, height } = context.canvas;
  context.strokeStyle = colour;
  context.lineWidth = stroke.width * width;
  context.lineCap = "round";
  context.lineJoin = "round";
  const path = [stroke.points[0], ...stroke.points]; // doubled, so that a single point leaves a dot
  for (const [x, y] of path) context.lineTo(x * width, y * height);
  context.stroke();
}

function drawCircle(context, [x, y], radiusPx, colour) {
  const { width, height } = context.canvas;
  context.strokeStyle = colour;
  context.lineWidth = 2;
  context.beginPath();
  context.arc(x * width, y * height, radiusPx, 0, 2 * Math.PI);
  context.stroke();
}
