// The mask editor. The server holds the labels and saves each edit; this sends gestures and shows what comes back.
import { $, $$, isPressed, onKey, post, setAspect, toggle } from "/static/common.js";
import { ClassList } from "./class_list.js";
import { EditorClient, Sheet } from "./editor_client.js";
import { NOT_SURE, NOT_SURE_COLOUR, drawInk, drawLabels, drawPicture } from "./painting.js";
import { Pointers } from "./pointers.js";
import { Viewport } from "./viewport.js";

const TOOL_HINTS = {
  click: "Click a colony to add it, Shift-click to grow it. Right-click cuts it back or removes it.",
  brush: "Drag to paint the class. Right-drag erases.",
  lasso: "Draw around a colony to fill it with the class. Right-drag empties it.",
  erase: "Drag to erase.",
  unsure: "Drag over what you cannot tell. It teaches nothing, and the model decides there.",
  pan: "Drag to move the picture. In any tool, hold Space or use the middle button.",
};
const BRUSHES = ["brush", "erase", "unsure"];
const PATH_ACTIONS = ["brush", "lasso"];
const REST_MS = 200; // frames that are only stepped through get no more than a preview
const PREPARE_DELAY_MS = 400; // views that are only passed through are not prepared for clicks
const RIGHT_BUTTON = 2;
const NOTHING_SHOWN = { frame: null, picture: null, previewLabels: null, isPreview: true };

export class Editor {
  /** Called after each change has been answered. */
  onEdit = () => {};

  #client = new EditorClient(() => this.#update());
  #classList = new ClassList(this.#client, (change) => this.#onClassChange(change));
  #viewport = new Viewport($("#stage"), () => this.#onViewChange());
  #pointers = new Pointers($("#ink"), this.#viewport, {
    begin: (event) => this.#beginGesture(event),
    end: (gesture) => this.#endGesture(gesture),
    move: () => this.#redraw(),
  });
  #hasPreviews;
  #tool;
  #sheet = null;
  #shown = NOTHING_SHOWN;
  #isPreviewing = false;
  #afterGesture = [];
  #preparation = { timer: 0, isReady: false };
  #lastPrepared = null; // one request at a time, since a browser has few connections and each takes seconds
  #restTimer = 0;
  #drawn = {}; // by canvas, what it was last drawn from
  #isDrawQueued = false;

  /** With `hasPreviews`, the server gives small pictures to show while frames are stepped through. */
  constructor({ hasPreviews = false } = {}) {
    this.#hasPreviews = hasPreviews;
    for (const button of $$("[data-tool]")) button.onclick = () => this.#selectTool(button.dataset.tool);
    for (const button of $$("[data-action]")) button.onclick = () => this.#act(button.dataset.action);
    for (const button of [$("#hide"), $("#outline")]) button.onclick = () => this.#toggleView(button);
    $("#zoom-in").onclick = () => this.#viewport.zoomIn();
    $("#zoom-out").onclick = () => this.#viewport.zoomOut();
    $("#fit").onclick = () => this.#viewport.fit();
    $("#width").oninput = () => this.#redraw();
    onKey((event) => this.#resizeBrush(event));
    addEventListener("beforeunload", (event) => this.#client.unsaved && event.preventDefault());
    this.#selectTool("click");
  }

  /** The index of the open frame, or null. */
  get frame() {
    return this.#sheet?.frame ?? null;
  }

  /** Names the video that the editor is about, once it has connected. */
  get video() {
    return this.#client.session?.video;
  }

  /** Learns which video the server has. Edits are refused if it has another by then. Resolves to whether it did. */
  connect() {
    return this.#client.connect();
  }

  /** Opens a frame. Edits go to it from now on, even before its picture and labels have come. */
  async open(frame) {
    if (!this.#client.session && !(await this.connect())) return;
    const sheet = new Sheet(frame);
    this.#sheet = sheet;
    clearTimeout(this.#restTimer);
    if (this.#hasPreviews) {
      this.#showPreviews();
      this.#restTimer = setTimeout(() => this.#request(sheet), REST_MS);
    } else {
      this.#request(sheet);
    }
    this.#prepareForClicks();
    this.#update();
  }

  /** Stops editing, and forgets the video. Call it once the edits are saved. */
  close() {
    this.#sheet = null;
    this.#shown = NOTHING_SHOWN;
    this.#client.session = null;
    this.#viewport.fit();
    this.#update();
  }

  /** Shows what has changed on the server, unless an edit is under way. Resolves to whether it did. */
  async refresh() {
    const sheet = this.#sheet;
    const isIdle = () => sheet === this.#sheet && !sheet.edits.length && !this.#pointers.gesture;
    return Boolean(sheet?.isRequested) && this.#client.load(sheet, isIdle);
  }

  /** Calls `action` now or, if a stroke is being drawn, when that has ended. */
  afterGesture(action) {
    if (this.#pointers.gesture) this.#afterGesture.push(action);
    else action();
  }

  /** Resolves when all edits so far are saved, with any that is being drawn. */
  async whenSaved() {
    await new Promise((resolve) => this.afterGesture(resolve));
    return this.#client.whenAnswered();
  }

  /** Shows previews until that of the open frame has come. One is fetched at a time, however fast frames change. */
  async #showPreviews() {
    if (this.#isPreviewing) return;
    this.#isPreviewing = true;
    for (let sheet = null; this.#sheet !== sheet; ) {
      sheet = this.#sheet;
      const preview = await this.#client.preview(sheet.frame);
      const hasFullPicture = this.#shown.frame === this.frame && !this.#shown.isPreview;
      if (!preview || hasFullPicture) continue;
      this.#show({ frame: sheet.frame, picture: preview.picture, previewLabels: preview.labels, isPreview: true });
    }
    this.#isPreviewing = false;
  }

  /** Asks once for a sheet's labels and its full picture. */
  async #request(sheet) {
    if (sheet.isRequested) return;
    sheet.isRequested = true;
    this.#client.load(sheet, () => sheet === this.#sheet || sheet.edits.length > 0);
    const picture = await this.#client.picture(sheet.frame);
    if (!picture || sheet !== this.#sheet) return;
    const previewLabels = this.#shown.frame === sheet.frame ? this.#shown.previewLabels : null;
    this.#show({ frame: sheet.frame, picture, previewLabels, isPreview: false });
  }

  #show(shown) {
    this.#shown.picture?.close();
    this.#shown = shown;
    const { size, pixel_aspect: pixelAspect } = this.#client.session;
    const aspect = (pixelAspect * shown.picture.width) / shown.picture.height;
    setAspect(aspect, 1);
    this.#viewport.setPicture(aspect, size[0]);
    this.#update();
  }

  /** Removing a class renumbers the labels, so the next edit has to be of their new version. */
  #onClassChange({ action }) {
    if (action === "remove" && this.#sheet?.isRequested) this.#client.load(this.#sheet);
    this.onEdit();
  }

  #onViewChange() {
    this.#prepareForClicks();
    this.#redraw();
  }

  /** Has the server compute SAM's embedding of the view once that rests, so that the first click is quick. */
  #prepareForClicks() {
    clearTimeout(this.#preparation.timer);
    const preparation = { timer: 0, isReady: false };
    this.#preparation = preparation;
    if (this.#tool !== "click" || !this.#sheet) return;
    const path = `/editor/${this.frame}/prepare`;
    preparation.timer = setTimeout(async () => {
      await Promise.all([this.#client.whenAnswered(), this.#lastPrepared]); // the labels are wanted first
      if (preparation !== this.#preparation) return;
      this.#lastPrepared = post(path, { video: this.video, view: this.#viewport.visible });
      preparation.isReady = (await this.#lastPrepared)?.ready;
      this.#redraw();
    }, PREPARE_DELAY_MS);
  }

  #selectTool(tool) {
    this.#tool = tool;
    for (const button of $$("[data-tool]")) button.ariaPressed = button.dataset.tool === tool;
    $("#tool-hint").textContent = TOOL_HINTS[tool];
    $("#ink").classList.toggle("panning", tool === "pan");
    this.#prepareForClicks();
    this.#update();
  }

  #toggleView(button) {
    toggle(button);
    this.#redraw();
  }

  #resizeBrush({ key }) {
    if (key === "[") $("#width").stepDown();
    if (key === "]") $("#width").stepUp();
    this.#redraw();
  }

  /** The brush keeps its size on the screen, so zooming in makes it finer. It is odd, to have a middle pixel. */
  get #brushWidthPx() {
    const onScreenPx = 2 ** $("#width").valueAsNumber;
    return 1 + 2 * Math.floor(onScreenPx / this.#viewport.scale / 2);
  }

  /** Describes an edit of the frame that is open now, with the tool and class that are chosen now. Null to pan. */
  #beginGesture(event) {
    if (this.#tool === "pan" || !this.#sheet) return null;
    const classes = this.#client.classes;
    const isNegative = event.button === RIGHT_BUTTON || event.altKey;
    const gesture = { sheet: this.#sheet, classes, points: [], ...this.#paint(isNegative) };
    if (this.#tool === "click") {
      const positiveAction = event.shiftKey ? "extend" : "add";
      return { ...gesture, action: isNegative ? "subtract" : positiveAction, view: this.#viewport.visible };
    }
    return { ...gesture, action: this.#tool === "lasso" ? "lasso" : "brush", width_px: this.#brushWidthPx };
  }

  #paint(isNegative) {
    if (isNegative || this.#tool === "erase") return { value: 0, colour: "#000000" };
    if (this.#tool === "unsure") return { value: NOT_SURE, colour: NOT_SURE_COLOUR };
    const { id, colour } = this.#client.classes.list[this.#classList.selectedId - 1];
    return { value: id, colour };
  }

  #endGesture(gesture) {
    if (gesture && gesture.sheet === this.#sheet) {
      const { sheet, points, ...edit } = gesture;
      const isOnPicture = points[0].every((fraction) => fraction >= 0 && fraction <= 1);
      const path = pixelPath(points, this.#client.session.size);
      if (isOnPicture || PATH_ACTIONS.includes(edit.action)) this.#send(sheet, { ...edit, points: path });
    }
    for (const action of this.#afterGesture.splice(0)) action();
    this.#redraw();
  }

  #act(action) {
    this.afterGesture(() => this.#sheet && this.#send(this.#sheet, { action, classes: this.#client.classes }));
  }

  async #send(sheet, edit) {
    this.#request(sheet);
    await this.#client.edit(sheet, edit);
    this.onEdit();
  }

  #statusText() {
    if (!this.#sheet) return "…";
    const { frame, state } = this.#sheet;
    if (this.#client.unsaved) return `Frame ${frame}: saving…`;
    if (!state) return `Frame ${frame}: loading…`;
    const status = `Frame ${frame}: ${state.saved ? "your label, saved." : "the model's proposal, not saved."}`;
    if (this.#tool !== "click") return status;
    return `${status} ${this.#preparation.isReady ? "Ready for clicks." : "Preparing for clicks…"}`;
  }

  #update() {
    const state = this.#sheet?.state;
    const isKnown = state && !this.#sheet.edits.length; // until then nothing is disabled, so that no key press is lost
    $("#undo").disabled = isKnown && !state.can_undo;
    $("#redo").disabled = isKnown && !state.can_redo;
    $("#remove-label").disabled = isKnown && !state.saved;
    $("#keep").disabled = !state || (isKnown && state.saved);
    setText($("#editor-status"), this.#statusText());
    $("#stage").ariaBusy = this.#shown.frame !== this.frame || this.#shown.isPreview;
    $("#stage").classList.toggle("behind", this.#shown.frame !== this.frame);
    this.#classList.update();
    this.#redraw();
  }

  #redraw() {
    if (this.#isDrawQueued) return;
    this.#isDrawQueued = true;
    requestAnimationFrame(() => {
      this.#isDrawQueued = false;
      this.#draw();
    });
  }

  /** Tells whether a canvas would be drawn from other things than the last time. */
  #hasChanged(name, ...sources) {
    const before = this.#drawn[name];
    this.#drawn[name] = sources;
    return sources.some((source, index) => source !== before?.[index]);
  }

  #draw() {
    const viewport = this.#viewport;
    const { frame, picture, previewLabels } = this.#shown;
    const sheet = frame === this.frame ? this.#sheet : null;
    const labels = isPressed($("#hide")) ? null : (sheet?.state?.labels ?? previewLabels);
    const classes = this.#client.classes.list;
    const outlineOnly = isPressed($("#outline"));
    const view = JSON.stringify({ ...viewport.rect, stage: viewport.stageSize });
    $("#stage").dataset.view = view;
    if (this.#hasChanged("picture", view, picture)) drawPicture($("#picture"), viewport, picture);
    if (this.#hasChanged("layer", view, labels, classes, outlineOnly)) {
      drawLabels($("#layer"), viewport, labels, classes, { outlineOnly });
    }
    const { hover, gesture } = this.#pointers;
    drawInk($("#ink"), viewport, this.#client.session?.size ?? [1, 1], {
      paths: [...(this.#sheet?.edits ?? []), gesture].filter((edit) => PATH_ACTIONS.includes(edit?.action)),
      clicks: sheet?.state?.clicks ?? [],
      brush: hover && BRUSHES.includes(this.#tool) ? { point: hover, widthPx: this.#brushWidthPx } : null,
    });
    setText($("#zoom"), `${Math.round(100 * viewport.scale)}%`);
    setText($("#width-px"), `${this.#brushWidthPx} px`);
    setText($("#editor-status"), this.#statusText());
  }
}

/** Keeps the middle of each pixel that a path enters, so that even minutes of drawing make a small request. */
function pixelPath(points, size) {
  const middleOf = (fraction, axis) => Number(((Math.floor(fraction * size[axis]) + 0.5) / size[axis]).toFixed(6));
  const middles = points.map((point) => point.map(middleOf));
  return middles.filter(([x, y], index) => x !== middles[index - 1]?.[0] || y !== middles[index - 1]?.[1]);
}

/** Sets an element's text only if it differs, since a screen reader announces each change. */
function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}
