// The editor's list of classes: which one is drawn with and, where the page allows it, their names.
import { $, $$, element, post, showProblem } from "/static/common.js";

const CLASSES_WITH_SHORTCUTS = 10; // the keys 1 to 9, and 0

export class ClassList {
  selectedId = 1;
  #classes = [];

  constructor() {
    $("#new-class")?.addEventListener("submit", (event) => this.#addClass(event));
  }

  get selectedColour() {
    return this.#classes[this.selectedId - 1]?.colour;
  }

  /** Shows the server's classes. The rows are rebuilt only if they differ, which would interrupt typing. */
  update(classes) {
    if (JSON.stringify(classes) !== JSON.stringify(this.#classes)) this.#render(classes);
  }

  #select(classId) {
    this.selectedId = classId;
    for (const [index, button] of $$("#classes button").entries()) button.ariaPressed = index + 1 === classId;
  }

  /** Sends a new list to the server, and shows the one that then holds. Resolves to whether it was accepted. */
  async #save(classes) {
    showProblem("");
    const fields = classes.map(({ name, coral, bleached }) => ({ name, coral, bleached }));
    const answer = await post("/editor/classes", { classes: fields });
    this.#render(answer?.classes ?? this.#classes);
    return answer !== null;
  }

  async #addClass(event) {
    event.preventDefault();
    const form = event.target;
    const coral = { yes: true, no: false }[form.elements.coral.value];
    if (!(await this.#save([...this.#classes, { name: form.elements.name.value, coral }]))) return;
    this.#select(this.#classes.length);
    form.reset();
    document.activeElement.blur();
  }

  #changeClass(classId, changes) {
    this.#save(this.#classes.map((other) => (other.id === classId ? { ...other, ...changes } : other)));
  }

  #render(classes) {
    this.#classes = classes;
    $("#classes").replaceChildren(...classes.map((maskClass) => this.#row(maskClass)));
    this.#select(this.selectedId);
  }

  #row({ id, name, colour, coral }) {
    const button = element("button", { ariaLabel: `Use ${name}`, onclick: () => this.#select(id) });
    button.style.borderLeftColor = colour;
    if (id <= CLASSES_WITH_SHORTCUTS) button.dataset.key = id % 10;

    const disabled = !("editable" in $("#classes").dataset);
    const nameField = element("input", { value: name, disabled, ariaLabel: "Name" });
    // With null, the server reads from the new name whether the class is bleached.
    nameField.onchange = () => this.#changeClass(id, { name: nameField.value, bleached: null });
    const coralBox = element("input", { type: "checkbox", checked: coral, disabled });
    coralBox.onchange = () => this.#changeClass(id, { coral: coralBox.checked });
    return element("li", {}, button, nameField, element("label", {}, coralBox, "live coral"));
  }
}
