// The pilot's transects: the buttons that mark them, and the list in which they are named.
import { $, element } from "/static/common.js";

const SHORT_TRANSECT_S = 10; // a shorter one is pointed out, and its Start is taken back without a question

/** Words seconds as hh:mm:ss. */
export const formatDuration = (seconds) => new Date(1000 * Math.max(seconds, 0)).toISOString().slice(11, 19);

const durationS = (transect, state) => (transect.end_s ?? state.time_s) - transect.start_s;

function hintText(state) {
  if (state.in_transect) {
    const open = state.transects.at(-1);
    return `${open.name} has run for ${formatDuration(durationS(open, state))}.`;
  }
  if (state.transects.every((transect) => transect.is_slip)) return "Until a transect is started, the whole dive counts.";
  return "Between transects: this is recorded, and left out of the results.";
}

function lengthText(transect, state) {
  const seconds = durationS(transect, state);
  if (transect.end_s === null) return "running";
  if (transect.is_slip) return `${seconds.toFixed(1)} s: a slip, left out`;
  return seconds < SHORT_TRANSECT_S ? `only ${seconds.toFixed(1)} s, and counts` : formatDuration(seconds);
}

export class TransectPanel {
  #act;
  #ask;
  #state = null;
  #rows = new Map(); // by the transect's start, so that a name that is being typed outlasts each update

  /** `act` posts to the server and shows the new state. `ask` resolves to whether the pilot confirms. */
  constructor(act, ask) {
    this.#act = act;
    this.#ask = ask;
    $("#start").onclick = () => act("/transect", { starting: true });
    $("#end").onclick = () => act("/transect", { starting: false });
    $("#take-back").onclick = (event) => event.detail > 1 || this.#takeBack(); // a double click takes back one mark
  }

  /** Shows the server's state, which is null when it does not answer. */
  show(state) {
    $("#start").disabled = !state || state.in_transect;
    $("#end").disabled = !state?.in_transect;
    $("#take-back").disabled = !state?.transects.length;
    if (!state) return;
    this.#state = state;
    $("#take-back").textContent = `Take back ${state.in_transect || !state.transects.length ? "Start" : "End"}`;
    $("#transect").textContent = hintText(state);
    for (const [startS, row] of this.#rows) {
      if (state.transects.some((transect) => transect.start_s === startS)) continue;
      row.remove();
      this.#rows.delete(startS);
    }
    for (const transect of state.transects) this.#showRow(transect, state);
  }

  #showRow(transect, state) {
    const row = this.#rows.get(transect.start_s) ?? this.#addRow(transect.start_s);
    const [name, length] = row.children;
    if (document.activeElement !== name && !name.readOnly) name.value = transect.name;
    length.textContent = lengthText(transect, state);
    row.classList.toggle("short", transect.end_s !== null && durationS(transect, state) < SHORT_TRANSECT_S);
  }

  #addRow(startS) {
    const name = element("input", { ariaLabel: "The transect's name", maxLength: $("#transects").dataset.maxNameLength });
    name.onfocus = () => name.select();
    name.onkeydown = (event) => {
      if (event.key === "Enter") name.blur();
    };
    name.onchange = async () => {
      name.readOnly = true; // until it is saved, so that no update puts the old name back
      await this.#act("/name", { start_s: startS, name: name.value });
      name.readOnly = false;
    };
    const row = element("li", {}, name, element("small", {}));
    $("#transects").append(row);
    this.#rows.set(startS, row);
    return row;
  }

  async #takeBack() {
    const last = this.#state.transects.at(-1);
    const seconds = durationS(last, this.#state);
    if (last.end_s === null && seconds >= SHORT_TRANSECT_S) {
      const question = `${last.name} has run for ${formatDuration(seconds)}. Without its Start, it gets no results.`;
      if (!(await this.#ask(question, "Take back Start"))) return;
    }
    await this.#act("/take-back", { mark_s: last.end_s ?? last.start_s });
  }
}
