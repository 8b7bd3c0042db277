// Bytes per pass: the budget, and what it was spent on.
import { axis, chart, colour, plot } from "charts";
import { badge, empty, fill, h, legend, panel, table } from "dom";
import { bytes, clock } from "format";
import { inReadingOrder } from "source";
import { state, watch } from "store";

const MOST_PASSES = 200;
const REST = "overhead and unfinished files";
const KINDS = [
  ["pictures", "blue", ({ picture = 0, partner = 0 }) => picture + partner],
  ["attributes", "rust", ({ manifest = 0 }) => manifest],
  ["other files", "green", ({ instrument = 0, aside = 0 }) => instrument + aside],
];

// A file counts in the pass that completed it, so no more of it is drawn than that pass carried.
function spending(pass) {
  const delivered = KINDS.map(([, , share]) => share(state.downlink.delivered_bytes[pass.number] ?? {}));
  const [files, used] = [delivered.reduce((sum, size) => sum + size), pass.sent_bytes ?? pass.received_bytes];
  return [...delivered.map((size) => size * Math.min(1, used / (files || 1))), Math.max(0, used - files)];
}

function draw(element, passes) {
  const x = passes.map(({ number }) => number);
  const spent = passes.map(spending);
  const bars = (name, sizes, marker) =>
    ({ type: "bar", x, y: sizes.map((size) => size / 1000), width: 0.6, marker, hovertemplate: `${name}: %{y:,.1f} kB<extra></extra>` });
  const unused = passes.map((pass, at) => Math.max(0, pass.budget_bytes - spent[at].reduce((sum, size) => sum + size)));
  plot(element, [
    ...[...KINDS, [REST, "grey"]].map(([name, tone], at) => bars(name, spent.map((sizes) => sizes[at]), { color: colour(tone) })),
    bars("unused", unused, { color: "white", line: { color: colour("grey"), width: 1 } }),
  ], {
    barmode: "stack", hovermode: "x",
    xaxis: axis({ title: "Pass", showgrid: false, tickvals: x.filter((number) => number % Math.ceil(x.length / 15) === 0), range: [x[0] - 0.6, Math.max(x.at(-1), x[0] + 2) + 0.6] }),
    yaxis: axis({ title: "kB", rangemode: "tozero" }),
  });
}

function rows(passes) {
  const pictures = (number) => state.downlink.picks.filter(({ arrived }) => arrived === number).length;
  return inReadingOrder(passes).map(({ number, start_s, budget_bytes, sent_bytes }) => [
    String(number), clock(start_s), bytes(budget_bytes),
    sent_bytes === null ? badge(number < passes.at(-1).number ? "not reported" : "open", "wait") : bytes(sent_bytes),
    sent_bytes && budget_bytes ? `${Math.floor((100 * sent_bytes) / budget_bytes)}%` : "", String(pictures(number)),
  ]);
}

export function budgetPanel() {
  const [element, list, advice] = [chart("220px"), h(".short"), h("div")];
  const content = h(".split.wide-gap", {}, element, list);
  const body = watch(h("div", {}, advice, content), ["link", "downlink", "width"], () => {
    const passes = state.downlink ? (state.link?.passes ?? []).slice(-MOST_PASSES) : [];
    content.hidden = !passes.length;
    fill(advice, content.hidden && empty("No pass yet", "Each pass's budget and use appear here."));
    if (content.hidden) return;
    draw(element, passes);
    fill(list, table(["Pass", "Start", "#Budget", "#Sent", "#Used", "#Pictures"], rows(passes)));
  });
  const key = legend(...KINDS.map(([name, tone]) => [tone, name]), ["grey", REST], ["outline", "unused"]);
  return panel("Bytes per pass", key, body);
}
