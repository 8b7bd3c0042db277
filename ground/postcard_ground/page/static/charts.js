// Plotly, dressed for this page.
import { h } from "dom";
import { labelName } from "format";

export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

// Plotly reads tags in its text.
export const literal = (text) => text.replace(/[&<>]/g, (mark) => `&#${mark.charCodeAt(0)};`);

export const chartName = (label) => literal(labelName(label ?? "").slice(0, 20));

export const axis = (more = {}) => ({
  gridcolor: colour("grid"), linecolor: colour("line"), zeroline: false, fixedrange: true, ...more,
  title: { text: more.title, standoff: 8, font: { size: 12 } },
});

export const chart = (height) => h(".chart", { style: { height } });

export function plot(element, traces, layout, listeners = {}) {
  const first = !element.data;
  const font = { family: getComputedStyle(document.body).fontFamily, size: 12, color: colour("soft") };
  const hoverlabel = { bgcolor: "white", bordercolor: colour("line"), font: { ...font, color: colour("ink") } };
  const size = { width: element.clientWidth, height: element.clientHeight };
  const base = { font, hoverlabel, ...size, showlegend: false, margin: { l: 68, r: 16, t: 8, b: 42 } };
  Plotly.react(element, traces, { ...base, ...layout }, { displayModeBar: false, showTips: false, doubleClick: "autosize" });
  if (first) for (const [event, listener] of Object.entries(listeners)) element.on(`plotly_${event}`, listener);
}
