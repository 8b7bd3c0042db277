// Asking the rover for a frame, and which one to ask for.
import { badge, button, fill, h, note, panel, tell } from "dom";
import { bytes, labelName, metres } from "format";
import * as source from "source";
import { aligned, rowOf, state, update, watch } from "store";

export function requestButton(frame) {
  const row = rowOf(frame);
  if (!state.link?.can_command) return null;
  const full = state.traverse.picture[row] > 0;
  if (state.link.requested.some((one) => one.frame === frame && (one.full || !full))) {
    return badge(`Frame ${frame} is requested`, "wait");
  }
  return button(full ? "Request at full size" : `Request frame ${frame}`, async () => {
    await source.post("commands", { type: "SendFrame", frame, full });
    tell(`Frame ${frame} is requested. It will come in the next pass with room.`);
  }, { className: full ? "" : "primary" });
}

function advice(frame) {
  const { traverse, label } = state;
  const row = rowOf(frame);
  const cost = !traverse.recording && traverse.size_bytes[row] > 0 && `about ${bytes(traverse.size_bytes[row])}`;
  const where = [traverse.in_metres && `at ${metres(traverse.along[row])}`, cost].filter(Boolean).join(", ");
  return [
    h("p", {}, h("strong", {}, `Frame ${frame}`), where && ` (${where})`, ` would cut the uncertainty in ${labelName(label)} most.`),
    h(".row", {}, requestButton(frame), button("Show it", () => update({ frame, range: null }))),
    !traverse.recording && !state.link?.can_command && note("Requests need a live link with a command key."),
  ];
}

export function suggestionPanel() {
  const body = h(".suggestion");
  watch(body, ["suggestion", "label", "link", "traverse"], () => {
    const suggestion = aligned("suggestion");
    if (!state.label) fill(body, note("Name a label, and the most useful frame to see next appears here."));
    else if (!suggestion) fill(body, note("Working it out…"));
    else if (suggestion.fault) fill(body, note(suggestion.fault));
    else fill(body, suggestion.frame === null ? note("No frame is left to suggest.") : advice(suggestion.frame));
  });
  return panel("Most useful next", null, body);
}
