// The frames that the rover chose, pass by pass, each with its reason.
import { badge, button, empty, fill, h, panel } from "dom";
import { bytes, plural, runs } from "format";
import { picture } from "picture";
import { live } from "source";
import { rowOf, state, update, watch } from "store";

const PASSES_AT_ONCE = 8;
const REASONS = {
  informative: "Says most about the rest",
  novel: "Unlike any frame before",
  requested: "Requested from the ground",
  partner: "The other eye of a pair",
  periodic: "Evenly spaced",
};

export function reasonFor({ reason, gain_nats, stands_for_count, stands_for }) {
  if (!reason) return "The manifest that explains it has not arrived.";
  const listed = stands_for.reduce((sum, [first, last]) => sum + last - first + 1, 0);
  const which = listed ? `: ${runs(stands_for)}${listed < stands_for_count ? " and others" : ""}` : "";
  const gain = gain_nats > 0 ? ` (${gain_nats.toFixed(2)} nats)` : "";
  return `${REASONS[reason]}${gain}.${stands_for_count > 1 ? ` Stands for ${plural(stands_for_count, "frame")}${which}.` : ""}`;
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
    const passes = new Map();
    for (const pick of state.downlink?.picks ?? []) passes.set(pick.pass_number, [...(passes.get(pick.pass_number) ?? []), pick]);
    const numbers = [...passes.keys()].sort((one, other) => (live ? other - one : one - other));
    fill(body,
      numbers.slice(0, shown).map((number) => h("section", {}, h("h3", {}, `Pass ${number}`), h(".cards", {}, passes.get(number).map(card)))),
      numbers.length > shown && button("Show earlier passes", () => {
        shown += PASSES_AT_ONCE;
        redraw();
      }),
      !numbers.length && empty("No frames chosen yet", "Each pick appears here with the rover's reason for it."));
  }
  return panel("Chosen frames, and why", null, watch(body, ["downlink", "traverse"], redraw));
}
