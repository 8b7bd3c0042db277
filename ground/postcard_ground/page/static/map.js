// The route from above, coloured by the estimate, with pictures and position fixes.
import { spread, thinned } from "arrays";
import { axis, chart, chartName, colour, plot } from "charts";
import { empty, fill, h, legend, panel } from "dom";
import { known, metres } from "format";
import { aligned, rowOf, shownRows, state, update, watch } from "store";

const MOST_VERTICES = 3000;
const MOST_MARKERS = 400;

function traces(origin) {
  const { frame, x_m, y_m, pictured } = state.traverse;
  const at = (rows, more) => ({
    x: rows.map((row) => x_m[row] - origin.x), y: rows.map((row) => y_m[row] - origin.y), mode: "markers",
    customdata: rows.map((row) => frame[row]), hovertemplate: "frame %{customdata}<extra></extra>", ...more,
  });
  const [first, end] = shownRows();
  const rows = spread(first, end, MOST_MARKERS);
  const mean = aligned("estimate")?.mean;
  const title = { text: chartName(state.label), side: "right", font: { size: 12 } };
  const shade = mean
    ? { size: 7, color: rows.map((row) => mean[row]), colorscale: [[0, "#e3c88f"], [0.5, "#5f9bb8"], [1, "#0b3560"]], colorbar: { title, thickness: 8, outlinewidth: 0, len: 0.8, nticks: 5 } }
    : { size: 4, color: colour("soft") };
  const pictures = pictured.length < frame.length ? thinned(pictured.filter((row) => row >= first && row < end), MOST_MARKERS / 4) : [];
  return [
    at(spread(0, frame.length, MOST_VERTICES), { mode: "lines", line: { color: colour("grey"), width: 1.2 }, connectgaps: true, hoverinfo: "skip", hovertemplate: null }),
    at(pictures, { marker: { size: 12, symbol: "square-open", color: colour("rust"), line: { width: 1.2 } } }),
    at(rows, { marker: shade }),
    at([rowOf(state.frame)], { marker: { size: 20, symbol: "circle-open", color: colour("ink"), line: { width: 1.5 } } }),
  ];
}

function fixMarks(fixes, origin) {
  const place = (fix) => [fix.x_m - origin.x, fix.y_m - origin.y];
  const trace = {
    x: fixes.map((fix) => place(fix)[0]), y: fixes.map((fix) => place(fix)[1]), mode: "markers",
    marker: { size: 10, color: colour("green"), symbol: fixes.map((fix) => (fix.accepted ? "diamond" : "diamond-open")) },
    text: fixes.map((fix) => `${fix.accepted ? "fix" : "fix not used"}, within ${metres(fix.radius_95_m)}`), hoverinfo: "text",
  };
  const circles = fixes.filter((fix) => fix.accepted && known(fix.radius_95_m)).map((fix) => {
    const [[x, y], radius] = [place(fix), fix.radius_95_m];
    const line = { color: colour("green"), width: 1, dash: "dot" };
    return { type: "circle", x0: x - radius, x1: x + radius, y0: y - radius, y1: y + radius, line, layer: "below" };
  });
  return { trace, circles };
}

export function map() {
  const [element, advice, key] = [chart("100%"), h(".overlay"), h("span")];
  const click = ({ points }) => known(points[0].customdata) && update({ frame: points[0].customdata });
  const body = watch(h(".stack.map", {}, element, advice), ["traverse", "estimate", "frame", "range", "link", "width"], () => {
    const { x_m, y_m } = state.traverse;
    const start = x_m.findIndex((x, row) => known(x) && known(y_m[row]));
    fill(advice, start < 0 && empty("No map positions", "These frames carry no x and y. The strip below shows them in order."));
    if (start < 0) return;
    const origin = { x: x_m[start], y: y_m[start] };
    const fixes = (state.link?.fixes ?? []).filter((fix) => fix.status === "fix" && known(fix.x_m) && known(fix.y_m));
    const { trace, circles } = fixMarks(thinned(fixes, MOST_MARKERS / 4), origin);
    const received = state.traverse.pictured.length < x_m.length;
    fill(key, legend(received && ["square", "picture received"], fixes.length && ["diamond", "position fix, with its 95% circle"], ["ring", "this frame"]));
    plot(element, [...traces(origin), trace], {
      xaxis: axis({ title: "East of the start (m)", fixedrange: false, tickformat: ",~f" }),
      yaxis: axis({ title: "North (m)", fixedrange: false, scaleanchor: "x", tickformat: ",~f" }),
      shapes: circles, hovermode: "closest", uirevision: "kept",
    }, { click });
  });
  return panel("Route", key, body);
}
