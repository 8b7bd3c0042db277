// One frame: its picture or the one that stands for it, and what is known of it.
import { badge, button, empty, facts, fill, h, note, panel } from "dom";
import { bytes, known, labelName, metres, number, time } from "format";
import { reasonFor } from "picks";
import { picture, stretchToggle } from "picture";
import { requestButton } from "request";
import { aligned, labelValue, rowOf, state, update, watch } from "store";

export function step(by) {
  const frame = state.traverse.frame[rowOf(state.frame) + by];
  if (frame !== undefined) update({ frame });
}

function figure(row) {
  const { frame, picture: version, pictured } = state.traverse;
  if (version[row]) return h("figure", {}, picture(row, 1024));
  const other = aligned("stand_ins")?.rows[row] ?? -1;
  if (other < 0) return h("figure", {}, !pictured.length && empty("No picture yet", "The first will come with a pass."));
  return h("figure.stand-in", {},
    picture(other, 1024),
    h("figcaption", {}, `Not sent. This is frame ${frame[other]}, which best stands for it.`));
}

function content(row) {
  const given = labelValue(state.label, state.frame);
  if (given !== null) return [labelName(state.label), `${number(given, 6)}, as labelled`];
  const estimate = aligned("estimate");
  if (estimate?.outline) return [labelName(state.label), "working it out…"];
  if (!known(estimate?.mean?.[row])) return null;
  const [mean, low, high] = ["mean", "low", "high"].map((name) => number(estimate[name][row], 2));
  return [labelName(state.label), `${mean} (90%: ${low} to ${high})`];
}

function details(row) {
  const { traverse, downlink } = state;
  const pick = downlink?.picks.findLast(({ frame, arrived }) => frame === state.frame && arrived !== null);
  const placeNote = traverse.listed[row] ? "" : ", interpolated";
  return h(".details", {},
    facts(
      content(row),
      ["Distance", traverse.in_metres && metres(traverse.along[row]) + placeNote],
      ["Time", time(traverse.time_s[row])],
      ["Quality", known(traverse.quality[row]) ? traverse.quality[row].toFixed(2) : "not yet described"],
      ["Camera", traverse.cameras.length > 1 && traverse.cameras[traverse.camera[row]]],
      pick ? ["Received", `pass ${pick.arrived}, ${pick.width}×${pick.height}, ${bytes(pick.size_bytes)}`]
        : ["Cost to send", traverse.size_bytes[row] > 0 && bytes(traverse.size_bytes[row])],
      ["Source", pick?.source_name],
    ),
    pick && note(reasonFor(pick)),
    !pick?.full && requestButton(state.frame));
}

export function framePanel() {
  const onchange = () => (rowOf(entry.valueAsNumber) < 0 ? (entry.value = state.frame) : update({ frame: entry.valueAsNumber }));
  const entry = h("input.frame-number", { type: "number", min: 0, "aria-label": "Frame", onchange });
  const [status, body] = [h("span"), h(".frame")];
  watch(entry, ["frame"], () => (entry.value = state.frame ?? ""));
  watch(body, ["frame", "traverse", "stand_ins", "estimate", "labels", "label", "downlink", "link"], () => {
    const row = rowOf(state.frame);
    if (row < 0) return;
    const { picture: version, recording } = state.traverse;
    fill(status, !recording && (version[row] ? badge("received", "good") : badge("not sent")));
    fill(body, figure(row), details(row));
  });
  const back = button("←", () => step(-1), { "aria-label": "Previous frame" });
  const forward = button("→", () => step(1), { "aria-label": "Next frame" });
  return panel("Frame", h(".row", {}, stretchToggle(), status, back, entry, forward), body);
}
