// The Labelling view: a picture, a field for each label, and the estimate that follows from them.
import { lowerBound } from "arrays";
import { button, empty, fill, h, meter, note, panel, tell } from "dom";
import { count, labelName } from "format";
import { picture, stretchToggle } from "picture";
import { requestButton, suggestionPanel } from "request";
import { enterLabel, pictureUrl, post } from "source";
import { labelValue, rowOf, state, update, watch } from "store";
import { chooseLabel, strip } from "strip";
import { onceThereAreFrames } from "traverse";

const unconfirmed = new Map();
const fields = new Map();

const entryKey = (label, frame) => `${frame} ${label}`;
const entered = (label, frame) => unconfirmed.get(entryKey(label, frame)) ?? String(labelValue(label, frame) ?? "");

// The nearest picture in a direction that passes a test, wrapping round; or this frame.
function neighbour(by, accept = () => true) {
  const { pictured, frame } = state.traverse;
  const start = lowerBound(pictured, rowOf(state.frame) + (by > 0 ? 1 : 0)) - (by > 0 ? 0 : 1);
  for (let steps = 0; steps < pictured.length; steps++) {
    const candidate = frame[pictured[(start + by * steps + pictured.length) % pictured.length]];
    if (accept(candidate)) return candidate;
  }
  return state.frame;
}

// The typist goes on while an entry is saved. One that fails comes back to be retyped.
function save(label, frame, text) {
  if (text === entered(label, frame)) return;
  const key = entryKey(label, frame);
  unconfirmed.set(key, text);
  enterLabel({ label, frame, text }).catch((error) => {
    tell(`Frame ${frame} was not saved: ${error.message}`, "bad");
    update({ frame });
  }).finally(() => {
    if (unconfirmed.get(key) === text) unconfirmed.delete(key);
    update({ entries: unconfirmed.size });
  });
}

function field(label) {
  const input = h("input", { autocomplete: "off", "aria-label": `Value of ${labelName(label)}`, onfocus: () => chooseLabel(label) });
  const control = { input, frame: null, typing: false, tally: h("span.note"), element: null };
  function commit() {
    if (control.typing) save(label, control.frame, input.value.trim());
    control.typing = false;
  }
  function go(frame) {
    commit();
    update({ frame });
  }
  const sibling = (by) => [...fields.values()][[...fields.keys()].indexOf(label) + by]?.input.focus();
  function answer(text) {
    if (text) Object.assign(control, { typing: true }).input.value = text;
    commit();
    go(neighbour(1, (frame) => entered(label, frame) === ""));
  }
  input.oninput = () => (control.typing = true);
  input.onblur = commit;
  input.onkeydown = (event) => {
    const browsing = control.typing ? {} : {
      ArrowLeft: () => go(neighbour(-1)), ArrowRight: () => go(neighbour(1)), y: () => answer("1"), n: () => answer("0"),
    };
    const undo = () => {
      control.typing = false;
      update({ frame: state.frame });
    };
    const action = { Enter: answer, Escape: undo, ArrowUp: () => sibling(-1), ArrowDown: () => sibling(1), ...browsing }[event.key];
    if (!action || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    action();
  };
  control.remove = button("×", () => post("labels/remove", { label }), { className: "quiet", title: "Remove this unused label", tabIndex: -1 });
  control.element = h("label.field", {}, h("span.name", { title: label }, labelName(label)), input, control.tally, control.remove);
  return control;
}

function fieldList() {
  const list = h(".fields");
  return watch(list, ["labels", "label", "frame", "traverse", "entries", "view"], () => {
    const names = state.labels.map(({ name }) => name);
    if (names.join() !== [...fields.keys()].join()) {
      const kept = new Map(fields);
      fields.clear();
      for (const name of names) fields.set(name, kept.get(name) ?? field(name));
      fill(list, [...fields.values()].map(({ element }) => element));
    }
    const { picture: version, pictured } = state.traverse;
    for (const { name, frames, built_in } of state.labels) {
      const control = fields.get(name);
      control.input.disabled = !version[rowOf(state.frame)];
      control.element.classList.toggle("chosen", name === state.label);
      control.remove.style.visibility = frames.length || built_in ? "hidden" : "";
      fill(control.tally, `${count(frames.length)} of ${count(pictured.length)}`, meter(frames.length, pictured.length));
      if (control.typing && control.frame === state.frame) continue;
      Object.assign(control, { frame: state.frame, typing: false }).input.value = entered(name, state.frame);
      if (name === state.label && !document.activeElement.matches(".naming input, select")) control.input.select();
    }
  });
}

function naming() {
  const name = h("input", { placeholder: "New label, such as bedrock", "aria-label": "New label", maxLength: 60, autocomplete: "off" });
  const add = button("Add", async () => {
    const { label } = await post("labels/add", { label: name.value });
    name.value = "";
    document.activeElement.blur();
    chooseLabel(label);
    update({ label });
  });
  name.onkeydown = ({ key }) => key === "Enter" && add.click();
  return h(".row.naming", {}, name, add);
}

function keys() {
  const line = (names, meaning) => h("span", {}, names.map((name) => h("kbd", {}, name)), meaning);
  return h(".keys", {},
    line(["Enter"], "save, and go to the next unlabelled"), line(["y", "n"], "1 or 0 at a stroke"),
    line(["←", "→"], "pictures"), line(["↑", "↓"], "labels"));
}

function picturePanel() {
  const [title, figure] = [h("span"), h("figure.large")];
  watch(figure, ["frame", "traverse", "link"], () => {
    const row = rowOf(state.frame);
    const { picture: version, pictured } = state.traverse;
    fill(title, `Frame ${state.frame}`);
    if (version[row] && figure.firstChild?.getAttribute("src") === pictureUrl(row, 1024)) return;
    fill(figure, version[row] ? picture(row, 1024) : h("div", {},
      empty("This frame was not sent", "Only pictures that have arrived can be labelled."),
      h(".row.centred", {}, requestButton(state.frame), pictured.length > 0 && button("Next picture", () => update({ frame: neighbour(1) })))));
  });
  return panel(title, stretchToggle(), figure);
}

export function labellingView() {
  const status = h("span.note", { role: "status" });
  watch(status, ["entries", "labels"], () => fill(status, unconfirmed.size ? "Saving…" : state.labels.some(({ frames }) => frames.length) && "All saved"));
  addEventListener("beforeunload", (event) => unconfirmed.size && event.preventDefault());
  const labels = panel("Labels", status, fieldList(), naming(), note("A label is any number, in your own units."), keys());
  const side = h(".column.side", {}, labels, suggestionPanel());
  return onceThereAreFrames(h(".column", {}, h(".split", {}, picturePanel(), side), strip({ attributes: false })));
}
