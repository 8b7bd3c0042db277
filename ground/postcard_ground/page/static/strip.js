// The traverse laid out straight: pictures, the estimate and the attributes on one axis.
import { average, bins, nearest, spread, thinned } from "arrays";
import { axis, chart, chartName, colour, literal, plot } from "charts";
import { button, empty, fill, h, legend, panel } from "dom";
import { film } from "film";
import { labelName } from "format";
import { followLabel, live } from "source";
import { aligned, positions, rowOf, shownRange, shownRows, state, update, watch } from "store";

const MARGIN = { l: 104, r: 16 };
const BINS = 700;
const MOST_MARKERS = 300;
const UNDESCRIBED = -128;
const ESTIMATE_KEY = [["line", "estimate"], ["band", "90% interval"], ["dot", "labelled"]];
const LAYOUT_KEYS = ["traverse", "range", "width"];

const listeners = {
  click: ({ points }) => update({ frame: state.traverse.frame[nearest(positions(), points[0].x)] }),
  relayout(change) {
    if (change["xaxis.autorange"]) update({ range: null });
    else if ("xaxis.range[0]" in change) update({ range: [change["xaxis.range[0]"], change["xaxis.range[1]"]] });
  },
};

function stripLayout(lowest, more) {
  const title = lowest ? (state.traverse.in_metres && !state.byFrame ? "Distance along the traverse (m)" : "Frame") : undefined;
  const xaxis = axis({ range: [...shownRange()], fixedrange: false, showticklabels: lowest, title, tickformat: ",~f" });
  return { xaxis, margin: { ...MARGIN, t: 6, b: lowest ? 40 : 6 }, hovermode: "x", hoverdistance: -1, ...more };
}

function estimateTraces({ mean, low, high }) {
  const along = positions();
  const [first, end] = shownRows();
  const parts = end - first > BINS
    ? bins(along, shownRange(), BINS)
    : spread(Math.max(first - 1, 0), Math.min(end + 1, along.length), Infinity)
      .map((row) => ({ middle: along[row], first: row, end: row + 1 }));
  const line = (values) =>
    ({ x: parts.map(({ middle }) => middle), y: parts.map((part) => average(values, part)), mode: "lines" });
  const edge = { line: { width: 0 }, hoverinfo: "skip" };
  const given = state.labels.find(({ name }) => name === state.label);
  const rows = Array.from(given.frames, (frame, at) => [rowOf(frame), given.values[at]]);
  const marks = thinned(rows.filter(([row]) => row >= first && row < end), MOST_MARKERS);
  return [
    { ...line(low), ...edge },
    { ...line(high), ...edge, fill: "tonexty", fillcolor: colour("band") },
    { ...line(mean), line: { color: colour("blue"), width: 1.6 }, hovertemplate: "%{y:.3~g}<extra></extra>" },
    {
      x: marks.map(([row]) => along[row]), y: marks.map(([, value]) => value), mode: "markers", hoverinfo: "skip",
      marker: { color: colour("rust"), size: marks.length > 60 ? 5 : 8, line: { color: "white", width: 1 } }, cliponaxis: false,
    },
  ];
}

function estimateChart(lowest) {
  const element = chart(lowest ? "190px" : "140px");
  const advice = h(".overlay");
  return watch(h(".stack", {}, element, advice), [...LAYOUT_KEYS, "estimate", "label"], () => {
    const estimate = aligned("estimate");
    element.parentElement.style.display = state.label || live ? "" : "none";
    if (state.label && !estimate) return;
    const ready = Boolean(estimate?.mean);
    fill(advice, !ready && empty("No estimate yet", estimate?.fault ?? "Label one picture, and every frame gets an estimate."));
    const yaxis = axis({ title: chartName(state.label), nticks: 5, visible: ready });
    const layout = stripLayout(lowest, { yaxis });
    Object.assign(layout.xaxis, { visible: ready || lowest, showgrid: ready });
    plot(element, ready ? estimateTraces(estimate) : [], layout, listeners);
    element.dataset.labels = estimate?.labels ?? 0;
  });
}

function attributeChart() {
  const element = chart();
  return watch(element, LAYOUT_KEYS, () => {
    const { columns, descriptor, quality } = state.traverse;
    const parts = bins(positions(), shownRange(), BINS);
    const x = parts.map(({ middle }) => middle);
    const means = (values) => parts.map((part) => average(values, part, UNDESCRIBED));
    const height = 12 * columns.length;
    element.style.height = `${height + 86}px`;
    const heatmap = {
      type: "heatmap", x, z: descriptor.map(means), zmin: -60, zmax: 60, showscale: false, hoverinfo: "none",
      colorscale: [[0, "#27608f"], [0.5, "#f4f2ec"], [1, "#a8481c"]],
    };
    const line = { x, y: means(quality), yaxis: "y2", mode: "lines", fill: "tozeroy", fillcolor: colour("grid"), line: { color: colour("soft"), width: 1 }, hovertemplate: "quality %{y:.2f}<extra></extra>" };
    const names = (ticktext, tickvals) => ({ ticktext, tickvals, ticks: "", tickfont: { size: 10 }, showgrid: false });
    const shortNames = columns.map((name) => literal(name.replaceAll("_", " ").slice(0, 18)));
    const layout = stripLayout(true, {
      yaxis: axis({ ...names(shortNames, [...columns.keys()]), domain: [40 / (height + 40), 1], range: [columns.length - 0.5, -0.5] }),
      yaxis2: axis({ ...names(["quality"], [0.5]), domain: [0, 32 / (height + 40)], range: [-0.1, 1.1] }),
    });
    layout.xaxis.anchor = "y2";
    plot(element, [heatmap, line], layout, listeners);
  });
}

function cursor() {
  const line = h("i");
  return watch(h(".cursor", {}, line), [...LAYOUT_KEYS, "frame"], () => {
    const [low, high] = shownRange();
    const share = (positions()[rowOf(state.frame)] - low) / (high - low);
    Object.assign(line.style, { left: `${100 * share}%`, display: share >= 0 && share <= 1 ? "" : "none" });
  });
}

export function chooseLabel(label) {
  if (label === state.label) return;
  update({ label });
  followLabel();
}

export function labelChooser() {
  const menu = h("select", { "aria-label": "Label shown", onchange: () => chooseLabel(menu.value) });
  return watch(menu, ["labels", "label"], () => {
    fill(menu, state.labels.map(({ name }) => h("option", { value: name, selected: name === state.label }, labelName(name))));
    menu.style.display = state.labels.length ? "" : "none";
  });
}

function axisChooser() {
  const onchange = () => update({ byFrame: menu.selectedIndex > 0, range: null });
  const menu = h("select", { "aria-label": "Axis", onchange }, h("option", {}, "by distance"), h("option", {}, "by frame"));
  return watch(menu, ["traverse", "byFrame"], () => {
    menu.selectedIndex = Number(state.byFrame);
    menu.style.display = state.traverse.in_metres ? "" : "none";
  });
}

export function strip({ attributes }) {
  const zoom = h("span");
  watch(zoom, ["range"], () =>
    fill(zoom, state.range ? button("Whole traverse", () => update({ range: null })) : h("span.note", {}, "Click to pick, drag to zoom")));
  const key = h("span");
  watch(key, ["estimate"], () =>
    fill(key, legend(...(state.estimate?.mean ? ESTIMATE_KEY : []), attributes && ["scale", "descriptor, low to high"])));
  const plots = h(".stack", {}, estimateChart(!attributes), attributes && attributeChart(), cursor());
  const body = h(".strip", {}, film(), plots);
  body.style.setProperty("--inset", `0 ${MARGIN.r}px 0 ${MARGIN.l}px`);
  return panel("Along the traverse", h(".row", {}, key, labelChooser(), axisChooser(), zoom), body);
}
