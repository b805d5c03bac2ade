// Which part of the picture is on the stage, and the wheel, trackpad and keys that change it.
import { clamp, onKey } from "/static/common.js";

const MAX_SCREEN_PX_PER_PIXEL = 48;
const KEY_ZOOM = 1.5;
const KEY_PAN_SHARE = 0.15;
const KEY_PANS = { a: [1, 0], d: [-1, 0], w: [0, 1], s: [0, -1] };
const WHEEL = {
  pxPerLine: 33,
  minNotchPx: 40, // a trackpad's swipe starts with smaller steps than a mouse's notch
  gesturePauseMs: 200,
  maxStepPx: { notch: 240, pinch: 30 },
  pxPerDoubling: { notch: 240, pinch: 70 },
};

/** Points of the picture are [x, y] as fractions of its sides. Points of the stage are in CSS pixels. */
export class Viewport {
  #stage;
  #onChange;
  #stageSize = [1, 1];
  #aspect = 16 / 9;
  #widthPx = 1920;
  #zoom = 1; // the whole picture fits
  #centre = [0.5, 0.5];
  #lastWheel = { timeMs: -Infinity, isSwipe: false };

  constructor(stage, onChange) {
    this.#stage = stage;
    this.#onChange = onChange;
    new ResizeObserver(() => this.#onResize()).observe(stage);
    stage.addEventListener("wheel", (event) => this.#onWheel(event), { passive: false });
    onKey((event) => stage.offsetParent !== null && this.#onKey(event));
  }

  get stageSize() {
    return this.#stageSize;
  }

  /** Where the whole picture lies on the stage. */
  get rect() {
    const [stageWidth, stageHeight] = this.#stageSize;
    const width = this.#fittedWidth * this.#zoom;
    const height = width / this.#aspect;
    const x = stageWidth / 2 - this.#centre[0] * width;
    const y = stageHeight / 2 - this.#centre[1] * height;
    return { x, y, width, height };
  }

  /** The left, top, right and bottom of what is on the stage. */
  get visible() {
    return [...this.toPicture([0, 0]), ...this.toPicture(this.#stageSize)].map((side) => clamp(side, 0, 1));
  }

  /** How wide one of the video's pixels is on the screen. */
  get scale() {
    return this.rect.width / this.#widthPx;
  }

  get #fittedWidth() {
    return Math.min(this.#stageSize[0], this.#stageSize[1] * this.#aspect);
  }

  toPicture([x, y]) {
    const rect = this.rect;
    return [(x - rect.x) / rect.width, (y - rect.y) / rect.height];
  }

  /** Gives the point of the stage at which a pointer event happened. */
  pointOf({ clientX, clientY }) {
    const box = this.#stage.getBoundingClientRect();
    return [clientX - box.left, clientY - box.top];
  }

  /** Sets the picture's shape on the screen, and its width in the video's pixels. */
  setPicture(aspect, widthPx) {
    if (aspect === this.#aspect && widthPx === this.#widthPx) return;
    this.#aspect = aspect;
    this.#widthPx = widthPx;
    this.panBy(0, 0);
  }

  fit() {
    this.zoomBy(0);
  }

  zoomIn() {
    this.zoomBy(KEY_ZOOM);
  }

  zoomOut() {
    this.zoomBy(1 / KEY_ZOOM);
  }

  /** Zooms so that what is at the stage's point `about` stays there. */
  zoomBy(factor, about = this.#stageSize.map((side) => side / 2)) {
    const before = this.toPicture(about);
    const maxZoom = Math.max(1, (MAX_SCREEN_PX_PER_PIXEL * this.#widthPx) / this.#fittedWidth);
    this.#zoom = clamp(this.#zoom * factor, 1, maxZoom);
    const after = this.toPicture(about);
    const { width, height } = this.rect;
    this.panBy((after[0] - before[0]) * width, (after[1] - before[1]) * height);
  }

  /** Moves the picture by CSS pixels, as far as it still fills the stage. */
  panBy(...shift) {
    const { width, height } = this.rect;
    this.#centre = [width, height].map((side, axis) => {
      const margin = Math.min(0.5, this.#stageSize[axis] / side / 2);
      return clamp(this.#centre[axis] - shift[axis] / side, margin, 1 - margin);
    });
    this.#onChange();
  }

  #onResize() {
    if (!this.#stage.clientWidth || !this.#stage.clientHeight) return;
    this.#stageSize = [this.#stage.clientWidth, this.#stage.clientHeight];
    this.panBy(0, 0);
  }

  /** A mouse's wheel zooms, and so does a pinch, which browsers report with Ctrl. A trackpad's swipe pans. */
  #onWheel(event) {
    event.preventDefault();
    const unitPx = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : WHEEL.pxPerLine;
    const [right, down] = [event.deltaX * unitPx, event.deltaY * unitPx];
    const looksLikeSwipe = unitPx === 1 && (right !== 0 || Math.abs(down) < WHEEL.minNotchPx);
    const goesOn = event.timeStamp - this.#lastWheel.timeMs < WHEEL.gesturePauseMs;
    const isSwipe = goesOn ? this.#lastWheel.isSwipe : looksLikeSwipe;
    this.#lastWheel = { timeMs: event.timeStamp, isSwipe };
    if (isSwipe && !event.ctrlKey && !event.metaKey) {
      this.panBy(-right, -down);
      return;
    }
    const kind = isSwipe ? "pinch" : "notch";
    const stepPx = clamp(down, -WHEEL.maxStepPx[kind], WHEEL.maxStepPx[kind]);
    this.zoomBy(2 ** (-stepPx / WHEEL.pxPerDoubling[kind]), this.pointOf(event));
  }

  #onKey({ key }) {
    const direction = KEY_PANS[key.toLowerCase()];
    if (direction) this.panBy(...direction.map((sign, axis) => sign * KEY_PAN_SHARE * this.#stageSize[axis]));
    if (key === "=") this.zoomIn(); // the + key, without Shift
    return Boolean(direction) || key === "=";
  }
}
