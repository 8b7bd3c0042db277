// The frames that the rover chose, pass by pass, each with its reason.
import { badge, button, empty, fill, h, panel } from "dom";
import { bytes, plural } from "format";
import { picture } from "picture";
import { inReadingOrder, live } from "source";
import { rowOf, state, update, watch } from "store";

const PASSES_AT_ONCE = 8;
const REASONS = {
  informative: "Informative",
  novel: "Novel",
  requested: "Requested from the ground",
  partner: "The other eye of a pair",
  periodic: "Evenly spaced",
};

export function reasonFor({ reason, gain_nats, stands_for_count, stands_for }) {
  if (!reason) return "The manifest that explains it has not arrived.";
  const listed = stands_for.reduce((sum, [first, last]) => sum + last - first + 1, 0);
  const runs = stands_for.map(([first, last], at) => [at ? ", " : ": ", h("span.unbroken", {}, first === last ? first : `${first}–${last}`)]);
  const which = [runs, listed > 0 && listed < stands_for_count && ",\u00a0…"];
  const gain = gain_nats >= 0.005 ? `, ${gain_nats.toFixed(2)} nats` : "";
  return [h("span.line", {}, REASONS[reason], gain), stands_for_count > 1 && h("span.line", {}, `Stands for ${plural(stands_for_count, "frame")}`, which)];
}

function card(pick) {
  const row = rowOf(pick.frame);
  function onclick() {
    update({ frame: pick.frame });
    if (live) location.hash = "traverse";
    scrollTo(0, 0);
  }
  const image = state.traverse.picture[row] > 0 && picture(row, 320, { loading: live ? "lazy" : "eager" });
  return h("figure.card", {},
    h("button", { onclick }, image || "on its way"),
    h("figcaption", {},
      h(".row", {}, h("strong", {}, `Frame ${pick.frame}`), pick.arrived === null ? badge("in transfer", "wait") : h("span.note", {}, bytes(pick.size_bytes))),
      h("p", {}, reasonFor(pick)),
      pick.arrived > pick.pass_number && h("p", {}, `Arrived in pass ${pick.arrived}.`),
      h("p.source", { title: pick.source_name }, pick.source_name)));
}

export function picksPanel() {
  let shown = live ? PASSES_AT_ONCE : Infinity;
  const body = h(".picks");
  function redraw() {
    const picks = (state.downlink?.picks ?? []).toSorted((one, other) => one.frame - other.frame);
    const passes = new Map();
    for (const pick of picks) passes.set(pick.pass_number, [...(passes.get(pick.pass_number) ?? []), pick]);
    const numbers = inReadingOrder([...passes.keys()].sort((one, other) => one - other));
    fill(body,
      numbers.slice(0, shown).map((number) => h("section", {}, h("h3", {}, `Pass ${number}`), h(".cards", {}, passes.get(number).map(card)))),
      numbers.length > shown && button("Show earlier passes", () => {
        shown += PASSES_AT_ONCE;
        redraw();
      }),
      !numbers.length && empty("No frames chosen yet", "Each pick appears here with the rover's reason for it."));
  }
  return panel("Chosen frames, and why", h("span.note", {}, "An informative frame says most about the rest; a novel one is unlike any before."), watch(body, ["downlink", "traverse"], redraw));
}
