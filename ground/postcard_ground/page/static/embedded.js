// The source of a report: data inside the page. It has the interface of live.js, less the station.
import { parse } from "arrays";
import { chooseDefaults, state, update } from "store";

const { pictures, estimates, ...parts } = parse(document.getElementById("data").textContent);

export const live = false;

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
