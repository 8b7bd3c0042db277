// The Planning view: what error each budget would buy on a recording.
import { axis, chart, colour, plot } from "charts";
import { empty, fill, h, legend, note, panel, table } from "dom";
import { savePanel } from "export";
import { bytes, labelName, number, plural } from "format";
import * as source from "source";
import { state, update, watch } from "store";
import { labelChooser } from "strip";

const FEWEST_LABELS = 3;
const TRAINED = "This model was trained on this label. If it saw this traverse too, these errors are far lower than those in flight.";

function draw(element, points) {
  const line = (name, key, tone) => ({
    x: points.map(({ size_bytes }) => size_bytes / 1000), y: points.map((point) => point[key]), mode: "lines+markers",
    customdata: points.map(({ frames }) => frames), line: { color: colour(tone), width: 2 }, marker: { size: 7 },
    hovertemplate: `${name}, %{customdata} frames: %{y:.3~g}<extra></extra>`,
  });
  plot(element, [line("periodic", "periodic_error", "grey"), line("Postcard", "error", "blue")], {
    xaxis: axis({ title: "Pictures sent (kB)", rangemode: "tozero" }),
    yaxis: axis({ title: "Mean absolute error", rangemode: "tozero" }), hovermode: "x",
  });
}

const rows = (points) => points.map(({ frames, size_bytes, error, periodic_error }) =>
  [String(frames), bytes(size_bytes), number(error, 2), number(periodic_error, 2), periodic_error ? (error / periodic_error).toFixed(2) : ""]);

// Why there is no curve, if there is none.
function obstacle(labelled) {
  if (!state.traverse.recording) {
    return empty("Planning works on a recording", "It needs the frames that were not sent, too. Run postcard ground on a traverse, a bag or a video.");
  }
  if (labelled < FEWEST_LABELS) {
    return empty("Label some frames first", "Errors are measured against your labels. A few dozen, spread along the route, give a useful curve.");
  }
  if (!state.budgets) return empty("Working it out…", "Frames are being chosen for each budget.");
  return state.budgets.fault && empty("No curve", state.budgets.fault);
}

export function planningView() {
  const [element, list, advice, basis] = [chart("400px"), h("div"), h("div"), h("div")];
  const content = h("div", {}, h(".split.wide-gap", {}, element, list), basis);
  const tools = h(".row", {}, legend(["line", "Postcard's frames"], ["grey-line", "evenly spaced frames, interpolated"]), labelChooser());
  const given = () => state.labels.find(({ name }) => name === state.label);
  let asked;
  const body = watch(h("div", {}, advice, content), ["labels", "label", "traverse", "budgets", "width"], () => {
    const labelled = given()?.frames.length ?? 0;
    if (state.traverse.recording && labelled >= FEWEST_LABELS && asked !== given()) {
      const question = (asked = given());
      state.budgets = null;
      source.get(`budgets?label=${encodeURIComponent(state.label)}`).catch((error) => ({ fault: error.message }))
        .then((budgets) => asked === question && update({ budgets }));
    }
    tools.hidden = !state.traverse.recording;
    content.hidden = fill(advice, obstacle(labelled)).hasChildNodes();
    if (content.hidden) return;
    draw(element, state.budgets);
    fill(list, table(["#Frames", "#Size", "#Error", "#Evenly spaced", "#Ratio"], rows(state.budgets)));
    const trained = state.traverse.model.labels.includes(state.label);
    fill(basis, trained && h("p.caution", {}, TRAINED), note(
      `Error in ${labelName(state.label)} over the ${plural(labelled, "labelled frame")}, under model ${state.traverse.model.name}. `,
      "Attributes and the link's overhead come on top of the sizes."));
  });
  return h(".column", {}, panel("What each budget would buy", tools, body), savePanel());
}
