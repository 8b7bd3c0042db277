// The source of a report: data inside the page. It has the interface of live.js, less the station.
import { parse } from "arrays";
import { chooseDefaults, state, update } from "store";

const { estimates, ...parts } = parse(document.getElementById("data").textContent);
const pictures = Object.fromEntries([...document.querySelectorAll("img[data-frame]")].map(({ dataset, src }) => [dataset.frame, src]));

export const live = false;

export const inReadingOrder = (items) => items;

export const pictureUrl = (row) => pictures[state.traverse.frame[row]] ?? "data:,";

export function followLabel() {
  update({ estimate: estimates.find(({ label }) => label === state.label) });
}

export function start() {
  const { traverse } = parts;
  traverse.pictured = traverse.pictured.filter((row) => traverse.frame[row] in pictures);
  update(parts);
  chooseDefaults();
  followLabel();
}
