// What the live page and the report share: the summary line, the warnings and following the window.
import { fill, h } from "dom";
import { metres, plural } from "format";
import { state, update, watch } from "store";

function summary() {
  const { frame, along, in_metres, pictured, recording, model } = state.traverse;
  return [
    plural(frame.length, "frame"),
    in_metres && metres(along.at(-1) - along[0]),
    !recording && `${plural(pictured.length, "picture")} received`,
    frame.length && `model ${model.name}`,
  ].filter(Boolean).join(" · ");
}

export function startMasthead() {
  const [line, warnings] = ["summary", "warnings"].map((id) => document.getElementById(id));
  watch(line, ["traverse"], () => fill(line, summary()));
  watch(warnings, ["fault", "traverse", "link"], () =>
    fill(warnings, [state.fault, state.traverse.warning, state.link?.fault].filter(Boolean).map((text) => h("p", {}, text))));
  new ResizeObserver(() => {
    if (document.body.clientWidth !== state.width) update({ width: document.body.clientWidth });
  }).observe(document.body);
}
