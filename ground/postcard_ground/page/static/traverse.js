// The Traverse view.
import { empty, h } from "dom";
import { framePanel, step } from "frame";
import { map } from "map";
import { state, watch } from "store";
import { strip } from "strip";

// Shows the content once there are frames, and until then says what is awaited.
export function onceThereAreFrames(content) {
  const waiting = h("section.panel", {}, empty("Nothing has arrived yet", "The route appears with the first pass."));
  return watch(h("div", {}, waiting, content), ["traverse"], () => {
    content.hidden = !state.traverse.frame.length;
    waiting.hidden = !content.hidden;
  });
}

export function traverseView() {
  const content = h(".column", {}, h(".split", {}, map(), framePanel()), strip({ attributes: true }));
  addEventListener("keydown", ({ key, target, altKey }) => {
    const by = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (by && !altKey && !content.closest("[hidden]") && !target.matches("input, select")) step(by);
  });
  return onceThereAreFrames(content);
}
