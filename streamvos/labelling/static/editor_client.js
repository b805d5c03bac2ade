// The editor's line to the server, which holds the labels. Requests go one at a time, so answers come in order.
import { jsonPost, request, showProblem, sleep } from "/static/common.js";

const RETRY_MS = 500;

/** Unpacks the server's labels to one byte a pixel. */
async function inflateLabels({ size, deflated }) {
  const stream = new Blob([Uint8Array.fromBase64(deflated)]).stream().pipeThrough(new DecompressionStream("deflate"));
  return { size, values: await new Response(stream).bytes() };
}

/** One opening of a frame. An edit belongs to the sheet on which it began, whichever is open when it is sent. */
export class Sheet {
  /** The server's latest description of the frame, with its labels unpacked. Null until it has come. */
  state = null;
  /** Edits that have not been answered, oldest first. */
  edits = [];
  isRequested = false;

  constructor(frame) {
    this.frame = frame;
  }
}

export class EditorClient {
  /** The `video` that this page is about, with the `size` and `pixel_aspect` of its frames. Null until it is known. */
  session = null;
  /**
   * The `list` of classes on show, and its `version`. The page's own changes update this object. Anyone else's replace
   * it, so that what was begun with the old one is refused.
   */
  classes = { version: "", list: [] };
  /** How many changes have not been answered. */
  unsaved = 0;

  #onChange;
  #queue = Promise.resolve();

  constructor(onChange) {
    this.#onChange = onChange;
  }

  /** Asks which video the server has. Resolves to whether it said. */
  connect() {
    return this.#enqueue(async () => {
      const { ok, body } = await this.#insist("/editor");
      if (!ok) {
        showProblem(body.error);
        return false;
      }
      const { classes, ...session } = body;
      this.session = session;
      this.#takeClasses(classes);
      return true;
    });
  }

  /** Resolves when every request so far has been answered. */
  whenAnswered() {
    return this.#queue;
  }

  /** Resolves to a frame's full picture, or to null if the server refuses it. */
  async picture(frame) {
    const url = this.#url(`/editor/${frame}.jpg`);
    while (true) {
      try {
        const response = await fetch(url);
        return response.ok ? await createImageBitmap(await response.blob()) : null;
      } catch {
        await sleep(RETRY_MS);
      }
    }
  }

  /** Resolves to a frame's small `picture` and its `labels`, or to null. */
  async preview(frame) {
    const { ok, body } = await request(this.#url(`/preview/${frame}`));
    if (!ok) return null;
    const picture = await createImageBitmap(new Blob([Uint8Array.fromBase64(body.jpeg)]));
    return { picture, labels: await inflateLabels(body.labels) };
  }

  /** Fetches a sheet's state, and takes it if `isWanted()` by then. Resolves to whether it did. */
  load(sheet, isWanted = () => true) {
    return this.#enqueue(() => isWanted() && this.#load(sheet, isWanted));
  }

  /** Saves an edit of a sheet whose state has been asked for. `edit.classes` are those that it was begun with. */
  edit(sheet, edit) {
    sheet.edits.push(edit);
    return this.#enqueueChange(async () => {
      if (!sheet.edits.includes(edit)) return;
      const { classes, colour, ...fields } = edit;
      const versions = { version: sheet.state?.version ?? "", classes_version: classes.version };
      const lost = `Your edit of frame ${sheet.frame}`;
      const answer = await this.#change(`/editor/${sheet.frame}`, { ...fields, ...versions }, lost);
      if (answer) {
        this.#take(sheet, answer, await inflateLabels(answer.labels));
        sheet.edits.shift();
        return;
      }
      await this.#load(sheet, () => true);
      sheet.edits = []; // the later ones too were made on what is no longer there
    });
  }

  /** Saves a change to `classes`, which were on show when it was begun. Resolves to whether it was accepted. */
  changeClasses(classes, change) {
    return this.#enqueueChange(async () => {
      const answer = await this.#change("/classes", { classes_version: classes.version, change }, "Your change");
      if (answer && change.action !== "remove") this.classes = Object.assign(classes, answer);
      else this.#takeClasses(answer ?? (await this.#classesNow()));
      return answer !== null;
    });
  }

  #url(path) {
    return `${path}?video=${this.session.video}`;
  }

  async #classesNow() {
    const { body } = await request("/editor");
    return body?.video === this.session.video ? body.classes : this.classes;
  }

  #enqueue(task) {
    const done = this.#queue.then(task).finally(this.#onChange);
    this.#queue = done.catch(reportError);
    return done;
  }

  #enqueueChange(task) {
    this.unsaved += 1;
    this.#onChange();
    return this.#enqueue(() => task().finally(() => (this.unsaved -= 1)));
  }

  /** Sends a request until the server answers, so that work outlasts a restart of the command. */
  async #insist(path, options) {
    for (let attempts = 1; ; attempts++) {
      const answer = await request(path, options);
      if (answer.body) return { ...answer, attempts };
      await sleep(RETRY_MS);
    }
  }

  async #change(path, fields, lost) {
    const { ok, body, attempts } = await this.#insist(path, jsonPost({ video: this.session.video, ...fields }));
    // An earlier attempt may have been saved just before the command ended.
    const outcome = attempts === 1 ? "was not saved" : "may not have been saved";
    showProblem(ok ? "" : `${lost} ${outcome}. ${body.error}`);
    return ok ? body : null;
  }

  async #load(sheet, isWanted) {
    const { ok, body } = await this.#insist(this.#url(`/editor/${sheet.frame}`));
    if (!ok) {
      if (!sheet.edits.length) showProblem(body.error); // otherwise the refusal of the edit says more
      return false;
    }
    const labels = body.version === sheet.state?.version ? sheet.state.labels : await inflateLabels(body.labels);
    if (!isWanted()) return false;
    this.#take(sheet, body, labels);
    return true;
  }

  #take(sheet, { classes, ...state }, labels) {
    sheet.state = { ...state, labels };
    this.#takeClasses(classes);
  }

  #takeClasses(classes) {
    if (classes.version === this.classes.version) this.classes.list = classes.list;
    else this.classes = classes;
  }
}
