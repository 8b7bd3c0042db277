// What the page knows, and who is redrawn when it changes.
import { lowerBound } from "arrays";

export const state = { frame: null, label: null, range: null, byFrame: false };
const watchers = [];

export function update(changes) {
  Object.assign(state, changes);
  for (const watcher of watchers) watcher.stale ||= watcher.keys.some((key) => key in changes);
  queueMicrotask(draw);
}

// An element out of sight is drawn when it is next shown.
export function watch(element, keys, redraw) {
  watchers.push({ element, keys, redraw, stale: true });
  return element;
}

export function draw() {
  if (!state.traverse || !state.labels) return;
  for (const watcher of watchers) {
    if (!watcher.stale || !watcher.element.isConnected || watcher.element.closest("[hidden]")) continue;
    watcher.stale = false;
    watcher.redraw();
  }
}

// The row of a frame, or −1.
export function rowOf(frame) {
  const row = lowerBound(state.traverse.frame, frame ?? -1);
  return state.traverse.frame[row] === frame ? row : -1;
}

// A part that has a value per row, provided that it was made for the rows and the label now shown.
export function aligned(name) {
  const part = state[name];
  const fits = part?.traverse === state.traverse.revision && (part.label ?? state.label) === state.label;
  return fits ? part : null;
}

export function labelValue(label, frame) {
  const given = state.labels.find(({ name }) => name === label);
  const at = given ? lowerBound(given.frames, frame) : -1;
  return given?.frames[at] === frame ? given.values[at] : null;
}

// Each row's place on the strip. By frame number, stops at which many were taken are spread out.
export const positions = () => (state.byFrame ? state.traverse.frame : state.traverse.along);

export function shownRange() {
  const along = positions();
  const margin = (along.at(-1) - along[0] || 100) / 200;
  return state.range ?? [along[0] - margin, along.at(-1) + margin];
}

// The rows within the strip's range, as first and one past the last.
export const shownRows = () => shownRange().map((edge) => lowerBound(positions(), edge));

// The label and frame to show, where none is chosen yet or the choice has gone.
export function chooseDefaults() {
  const { traverse, labels } = state;
  if (!labels.some(({ name }) => name === state.label) && (state.label || labels.length)) {
    update({ label: (labels.find(({ frames }) => frames.length) ?? labels[0])?.name ?? null });
  }
  if (rowOf(state.frame) < 0 && traverse.frame.length) update({ frame: traverse.frame[traverse.pictured[0] ?? 0] });
}
