// The pictures above the strip, each tied by a line to where it was taken.
import { thinned } from "arrays";
import { fill, h } from "dom";
import { picture } from "picture";
import { aligned, labelValue, positions, rowOf, shownRange, shownRows, state, update, watch } from "store";

const SLOT_PX = 84;
const LEADER_PX = 24;

// One picture for each slot that has any along its stretch of the route: the nearest to its middle.
function onePerSlot(rows, place, keep) {
  const miss = (row) => (row === keep ? -1 : Math.abs((place(row) % SLOT_PX) - SLOT_PX / 2));
  const best = new Map();
  for (const row of rows) {
    const slot = Math.floor(place(row) / SLOT_PX);
    if (!best.has(slot) || miss(row) < miss(best.get(slot))) best.set(slot, row);
  }
  return [...best.values()];
}

// As many pictures as fit, as near their places as they can be without overlapping.
function arrange(width, keep) {
  const [along, { pictured }] = [positions(), state.traverse];
  const [low, high] = shownRange();
  const [first, end] = shownRows();
  const share = (row) => (along[row] - low) / (high - low);
  const slots = Math.floor(width / SLOT_PX);
  const shown = pictured.filter((row) => row >= first && row < end);
  const spaced = slots ? onePerSlot(shown, (row) => share(row) * slots * SLOT_PX, keep) : [];
  const others = thinned(shown.filter((row) => !spaced.includes(row)), slots - spaced.length);
  const rows = [...spaced, ...others].sort((one, other) => one - other);
  const places = rows.map((row) => ({ row, at: width * share(row) }));
  places.forEach((place, index) => {
    place.middle = Math.max(place.at, (places[index - 1]?.middle ?? -SLOT_PX / 2) + SLOT_PX);
  });
  places.toReversed().reduce((limit, place) => (place.middle = Math.min(place.middle, limit)) - SLOT_PX, width - SLOT_PX / 2);
  return { places, all: shown.length };
}

function leader({ at, middle }) {
  const length = Math.hypot(at - middle, LEADER_PX);
  const style = { left: `${middle}px`, width: `${length}px`, rotate: `${Math.atan2(LEADER_PX, at - middle)}rad` };
  return h("i.leader", { style });
}

function thumbnail({ row, middle }, chosen) {
  const frame = state.traverse.frame[row];
  const labelled = labelValue(state.label, frame) !== null;
  return h(
    `button.thumbnail${row === chosen ? ".chosen" : ""}`,
    { style: { left: `${middle - SLOT_PX / 2}px` }, onclick: () => update({ frame }) },
    picture(row, 160),
    h("span", {}, frame, labelled && h("i.dot", { title: "labelled" })),
  );
}

export function film() {
  const [pictures, caption] = [h(".pictures"), h(".caption")];
  return watch(h(".film", {}, caption, pictures), ["traverse", "range", "width", "frame", "labels", "label", "stand_ins"], () => {
    const row = rowOf(state.frame);
    const chosen = state.traverse.picture[row] ? row : aligned("stand_ins")?.rows[row];
    const { places, all } = arrange(pictures.clientWidth, chosen);
    fill(caption, places.length < all ? `${places.length} of ${all} pictures` : all ? "pictures" : "no pictures");
    fill(pictures, places.map((place) => [leader(place), thumbnail(place, chosen)]));
  });
}
