// Turns the mouse, a pen or fingers on the stage into gestures: a path to edit with, a drag to pan, or a pinch.
import { clamp, onKey } from "/static/common.js";

const MIDDLE_BUTTON = 1;

export class Pointers {
  /** The point of the picture under the pointer, or null. */
  hover = null;
  /** The gesture that is being drawn, or null. Its `points` grow. */
  gesture = null;

  #viewport;
  #handlers;
  #down = new Map(); // each pressed pointer's point of the stage, by its id
  #spaceIsDown = false;

  /**
   * `begin(event)` gives a new gesture, or null to pan instead. `end(gesture)` gets it once it is complete, or null
   * if it was given up. `move()` is called whenever there is something new to draw.
   */
  constructor(surface, viewport, handlers) {
    this.#viewport = viewport;
    this.#handlers = handlers;
    surface.oncontextmenu = (event) => event.preventDefault();
    surface.onpointerdown = (event) => this.#onDown(event);
    surface.onpointermove = (event) => this.#onMove(event);
    surface.onpointerup = (event) => this.#onUp(event);
    surface.onpointercancel = (event) => this.#onUp(event);
    surface.onpointerleave = () => this.#setHover(null);
    onKey((event) => this.#onKey(event));
    addEventListener("keyup", ({ key }) => (this.#spaceIsDown &&= key !== " "));
    addEventListener("blur", () => (this.#spaceIsDown = false));
  }

  /** Gives the point of the picture at an event. A path may run some way outside it. */
  #pointOf(event) {
    return this.#viewport.toPicture(this.#viewport.pointOf(event)).map((fraction) => clamp(fraction, -0.5, 1.5));
  }

  #setHover(point) {
    this.hover = point;
    this.#handlers.move();
  }

  #finish(completeGesture) {
    if (!this.gesture) return;
    this.gesture = null;
    this.#handlers.end(completeGesture);
  }

  #onKey({ key }) {
    if (key === "Escape") this.#finish(null);
    if (key === " " && this.hover) this.#spaceIsDown = true;
    return key === " " && this.#spaceIsDown;
  }

  #onDown(event) {
    document.activeElement.blur(); // first, so that a name that was being typed is saved before the edit
    event.target.setPointerCapture(event.pointerId);
    this.#down.set(event.pointerId, this.#viewport.pointOf(event));
    if (this.#down.size > 1) {
      this.#finish(null); // the first finger of a pinch was no stroke
    } else if (event.button !== MIDDLE_BUTTON && !this.#spaceIsDown) {
      this.gesture = this.#handlers.begin(event);
      this.gesture?.points.push(this.#pointOf(event));
    }
    this.#setHover(this.#pointOf(event));
  }

  #onMove(event) {
    if (this.gesture) {
      const steps = event.getCoalescedEvents?.() ?? []; // only on localhost or HTTPS
      this.gesture.points.push(...(steps.length ? steps : [event]).map((step) => this.#pointOf(step)));
    } else if (this.#down.has(event.pointerId)) {
      this.#drag(event);
    }
    this.#setHover(this.#pointOf(event));
  }

  /** Pans with one pointer. With two, it also zooms, so that the picture stays under both. */
  #drag(event) {
    const from = this.#down.get(event.pointerId);
    const to = this.#viewport.pointOf(event);
    const [, other] = [...this.#down].find(([id]) => id !== event.pointerId) ?? [];
    this.#down.set(event.pointerId, to);
    const share = other ? 0.5 : 1;
    this.#viewport.panBy(share * (to[0] - from[0]), share * (to[1] - from[1]));
    if (!other) return;
    const spanTo = ([x, y]) => Math.max(1, Math.hypot(x - other[0], y - other[1]));
    this.#viewport.zoomBy(spanTo(to) / spanTo(from), [(to[0] + other[0]) / 2, (to[1] + other[1]) / 2]);
  }

  #onUp(event) {
    this.#down.delete(event.pointerId);
    this.#finish(this.gesture);
  }
}
