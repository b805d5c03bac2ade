// The mask editor. The server holds the labels and saves each edit; this sends gestures and shows what comes back.
import { $, call, element, onKey, pause, showProblem, toggle } from "./common.js";

const HINTS = {
  click: "Click a colony to add it; Shift-click adds to the last one. Right-click cuts the last one back, or removes what is there.",
  brush: "Drag to paint the class. Right-drag erases.",
  erase: "Drag to erase.",
};

export class Editor {
  frame = null;
  onEdit = () => {};
  #tool;
  #classId = 1;
  #classes = [];
  #state = null;
  #ready = false;
  #stroke = null;
  #pointer = null;
  #edits = Promise.resolve();
  #opening = 0;

  constructor() {
    for (const button of document.querySelectorAll("[data-tool]")) button.onclick = () => this.#choose(button.dataset.tool);
    for (const action of ["undo", "clear", "accept"]) $(`#${action}`).onclick = () => this.#edit({ action });
    $("#hide").onclick = () => ($("#layer").style.visibility = toggle($("#hide")) ? "hidden" : "");
    $("#picture").onload = ({ target }) => document.body.style.setProperty("--aspect", target.naturalWidth / target.naturalHeight);
    $("#new-class")?.addEventListener("submit", async (event) => {
      event.preventDefault();
      const field = event.target.elements.name;
      if (await this.#name([...this.#classes, { name: field.value }])) this.#pick(this.#classes.length);
      field.value = "";
      field.blur();
    });
    Object.assign($("#ink"), {
      oncontextmenu: (event) => event.preventDefault(),
      onpointerdown: (event) => this.#press(event),
      onpointermove: (event) => this.#move(event),
      onpointerup: () => this.#release(),
      onpointercancel: () => this.#release(),
      onpointerleave: () => ((this.#pointer = null), this.#draw()),
    });
    onKey(({ key }) => {
      if (key === "[" || key === "]") $("#width").value *= key === "[" ? 0.75 : 1.35;
      this.#draw();
    });
    this.#choose("click");
  }

  /** Shows a picture that cannot be edited, as while scrubbing. */
  async preview(url) {
    this.close();
    $("#picture").src = url;
    await $("#picture").decode().catch(() => {});
  }

  close() {
    this.#opening += 1;
    this.frame = this.#state = null;
    $("#layer").hidden = true;
    this.#report();
  }

  /** Resolves when all edits so far are saved. */
  settled() {
    return this.#edits;
  }

  async open(frame, fresh = false) {
    const opening = ++this.#opening;
    await this.#edits;
    const state = await call(`/editor/${frame}${fresh ? "?fresh" : ""}`);
    if (!state || opening !== this.#opening) return;
    $("#picture").src = `/editor/${frame}.jpg`;
    await $("#picture").decode().catch(() => {});
    if (opening !== this.#opening) return;
    [this.frame, this.#ready] = [frame, false];
    this.#show(state);
    this.#prepare(opening);
  }

  async #prepare(opening) {
    await pause(250);
    if (opening !== this.#opening || this.#tool !== "click" || this.frame === null) return;
    const answer = await call(`/editor/${this.frame}/prepare`, {});
    if (opening === this.#opening) this.#ready = answer?.ready;
    this.#report();
  }

  #choose(tool) {
    this.#tool = tool;
    for (const button of document.querySelectorAll("[data-tool]")) button.ariaPressed = button.dataset.tool === tool;
    $("#tool-hint").textContent = HINTS[tool];
    if (!this.#ready) this.#prepare(this.#opening);
    this.#report();
  }

  #pick(classId) {
    this.#classId = classId;
    document.querySelectorAll("#classes button").forEach((button, index) => (button.ariaPressed = index + 1 === classId));
  }

  async #name(classes) {
    showProblem("");
    const answer = await call("/editor/classes", { classes: classes.map(({ name, coral, bleached }) => ({ name, coral, bleached })) });
    this.#list(answer?.classes ?? this.#classes);
    return answer;
  }

  #list(classes) {
    this.#classes = classes;
    const disabled = !("editable" in $("#classes").dataset);
    const rows = classes.map((one) => {
      const change = (fields) => this.#name(this.#classes.map((other) => (other.id === one.id ? { ...other, ...fields } : other)));
      const button = element("button", { ariaLabel: `Use ${one.name}`, onclick: () => this.#pick(one.id) });
      if (one.id <= 10) button.dataset.key = one.id % 10;
      button.style.borderLeftColor = one.colour;
      const name = element("input", { value: one.name, disabled, ariaLabel: "Name", onchange: () => change({ name: name.value, bleached: null }) });
      const coral = element("input", { type: "checkbox", checked: one.coral, disabled, onchange: () => change({ coral: coral.checked }) });
      return element("li", {}, button, name, element("label", {}, coral, "live coral"));
    });
    $("#classes").replaceChildren(...rows);
    this.#pick(this.#classId);
  }

  #show(state) {
    this.#state = state;
    Object.assign($("#layer"), { src: state.layer, hidden: false });
    if (JSON.stringify(state.classes) !== JSON.stringify(this.#classes)) this.#list(state.classes);
    this.#report();
  }

  #report() {
    const state = this.#state;
    const clicks = this.#tool !== "click" ? "" : this.#ready ? " Ready for clicks." : " Preparing for clicks…";
    const saved = state?.saved ? "your label, saved." : "the model's proposal, not saved.";
    $("#editor-status").textContent = state ? `Frame ${state.frame}: ${saved}${clicks}` : "…";
    $("#undo").disabled = !state?.can_undo;
    $("#accept").disabled = !state || state.saved;
    this.#draw();
  }

  #edit(edit) {
    const [frame, class_id] = [this.frame, this.#classId];
    if (frame === null) return;
    this.#edits = this.#edits.then(async () => {
      const state = await call(`/editor/${frame}`, { ...edit, class_id });
      if (state) showProblem("");
      if (state && frame === this.frame) this.#show(state);
      else this.#draw();
      this.onEdit();
    });
  }

  #place({ clientX, clientY }) {
    const box = $("#ink").getBoundingClientRect();
    const within = (share) => Math.min(Math.max(share, -0.5), 1.5);
    return [within((clientX - box.left) / box.width), within((clientY - box.top) / box.height)];
  }

  #press(event) {
    const [negative, places] = [event.button === 2 || event.altKey, [this.#place(event)]];
    document.activeElement.blur();
    if (this.#tool === "click") return this.#edit({ action: negative ? "remove" : event.shiftKey ? "extend" : "add", places });
    event.target.setPointerCapture(event.pointerId);
    this.#stroke = { action: negative ? "erase" : this.#tool, places, width: Number($("#width").value) };
    this.#draw();
  }

  #move(event) {
    this.#pointer = this.#place(event);
    this.#stroke?.places.push(this.#pointer);
    this.#draw();
  }

  #release() {
    if (this.#stroke) this.#edit(this.#stroke);
    this.#stroke = null;
  }

  #draw() {
    const ink = $("#ink");
    const [width, height] = ([ink.width, ink.height] = [ink.clientWidth, ink.clientHeight]);
    const pen = ink.getContext("2d");
    const circle = ([x, y], radius) => (pen.beginPath(), pen.arc(x * width, y * height, radius, 0, 7), pen.stroke());
    if (this.#stroke) {
      const colour = this.#stroke.action === "erase" ? "#000000" : this.#classes[this.#classId - 1]?.colour;
      Object.assign(pen, { strokeStyle: `${colour}88`, lineWidth: this.#stroke.width * width, lineCap: "round", lineJoin: "round" });
      for (const [x, y] of [this.#stroke.places[0], ...this.#stroke.places]) pen.lineTo(x * width, y * height);
      pen.stroke();
    }
    Object.assign(pen, { strokeStyle: "white", lineWidth: 2 });
    if (this.#pointer && this.#tool !== "click") circle(this.#pointer, ($("#width").value * width) / 2);
    for (const click of this.#state?.clicks ?? []) {
      pen.strokeStyle = click[2] ? "white" : "black";
      circle(click, 5);
    }
  }
}
