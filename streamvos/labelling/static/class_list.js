// The editor's list of classes: which one is drawn with and, where the page allows it, changes to them.
import { $, element } from "/static/common.js";
import { NOT_SURE } from "./painting.js";

const CLASSES_WITH_SHORTCUTS = 10; // the keys 1 to 9, and 0

/** Opens a dialog, and resolves to the value of the button that closed it. Escape gives "". */
async function ask(dialog) {
  document.activeElement.blur(); // or it would get the focus back, and keep the shortcuts from working
  dialog.returnValue = "";
  dialog.showModal();
  await new Promise((resolve) => (dialog.onclose = resolve));
  return dialog.returnValue;
}

/** Rows are changed in place and never rebuilt, so that an answer from the server takes no focus and no click. */
export class ClassList {
  selectedId = 1;

  #client;
  #onAnswer;
  #list = $("#classes");
  #isEditable = "editable" in this.#list.dataset;

  constructor(client, onAnswer) {
    this.#client = client;
    this.#onAnswer = onAnswer;
    $("#new-class")?.addEventListener("submit", (event) => this.#addClass(event));
  }

  /** Shows the client's classes. Fields that are being changed, or whose change is on its way, stay as they are. */
  update(evenIfFocused = null) {
    const classes = this.#client.classes.list;
    const rows = this.#list.children;
    while (rows.length > classes.length) this.#list.lastChild.remove();
    while (rows.length < classes.length) this.#list.append(this.#newRow(rows.length + 1));
    if (this.selectedId > classes.length) this.selectedId = 1;
    for (const maskClass of classes) this.#updateRow(rows[maskClass.id - 1], maskClass, evenIfFocused);
  }

  #select(classId) {
    this.selectedId = classId;
    this.update();
  }

  #updateRow(row, { id, name, colour, coral }, evenIfFocused) {
    const button = row.querySelector(".use");
    button.ariaLabel = `Use ${name}`;
    button.ariaPressed = id === this.selectedId;
    button.style.borderLeftColor = colour;
    if (this.#client.unsaved) return;
    row.querySelector("[type=checkbox]").checked = coral;
    for (const [field, value] of [[row.querySelector(".name"), name], [row.querySelector("[type=color]"), colour]]) {
      if (field && (field === evenIfFocused || field !== document.activeElement)) field.value = value;
    }
  }

  #newRow(id) {
    const button = element("button", { className: "use", onclick: () => this.#select(id) });
    if (id <= CLASSES_WITH_SHORTCUTS) button.dataset.key = id % 10;
    const disabled = !this.#isEditable;
    const name = element("input", { className: "name", ariaLabel: "Name", disabled });
    const coral = element("input", { type: "checkbox", disabled });
    const row = element("li", {}, button, name, element("label", {}, coral, "coral"));
    if (disabled) return row;

    const colour = element("input", { type: "color", ariaLabel: "Colour", title: "Colour" });
    const remove = element("button", { className: "remove", ariaLabel: "Remove the class", title: "Remove" }, "×");
    this.#onChange(name, () => ({ action: "rename", id, name: name.value }));
    this.#onChange(colour, () => ({ action: "recolour", id, colour: colour.value }));
    coral.onchange = () => this.#change({ action: "set-coral", id, coral: coral.checked });
    remove.onclick = () => this.#removeClass(id);
    row.append(colour, remove);
    return row;
  }

  #change(change, classes = this.#client.classes) {
    return this.#client.changeClasses(classes, change).finally(() => this.#onAnswer(change));
  }

  /** Saves a field's change against the classes that it showed, since it is not updated while it has the focus. */
  #onChange(field, describeChange) {
    let classes;
    field.onfocus = () => (classes = this.#client.classes);
    field.onblur = () => this.update();
    field.onchange = async () => {
      const saved = this.#change(describeChange(), classes);
      if (field.type === "color") field.blur();
      await saved;
      if (classes === this.#client.classes) return;
      classes = this.#client.classes;
      this.update(field);
    };
  }

  async #addClass(event) {
    event.preventDefault();
    const field = event.target.elements.name;
    const name = field.value.trim();
    if (!name) return;
    $("#new-class-name").textContent = name;
    const answer = await ask($("#is-coral"));
    if (!answer) return;
    field.value = "";
    if (await this.#change({ action: "add", name, coral: answer === "yes" })) {
      this.#select(this.#client.classes.list.length);
    } else {
      field.value ||= name;
    }
  }

  async #removeClass(id) {
    await this.#client.whenAnswered();
    const classes = this.#client.classes;
    const others = classes.list.filter((other) => other.id !== id);
    $("#removed-class-name").textContent = classes.list[id - 1].name;
    const choices = [new Option("unmarked", 0), new Option("not sure", NOT_SURE)];
    $("#heir").replaceChildren(...choices, ...others.map((other) => new Option(other.name, other.id)));
    if (!(await ask($("#remove-class")))) return;
    const selectedId = this.selectedId;
    if (!(await this.#change({ action: "remove", id, into: Number($("#heir").value) }, classes))) return;
    this.#select(selectedId < id ? selectedId : Math.max(1, selectedId - 1));
  }
}
