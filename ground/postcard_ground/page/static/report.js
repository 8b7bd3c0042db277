// The report: the live page's panels, one under the other.
import { budgetPanel } from "budget";
import { facts, fill, h, note, panel } from "dom";
import { fixesPanel } from "fixes";
import { bytes, count } from "format";
import { startMasthead } from "masthead";
import { picksPanel } from "picks";
import { start } from "source";
import { state } from "store";
import { traverseView } from "traverse";

function overview() {
  const { traverse: { frame, pictured, size_bytes }, link: { passes, fixes }, labels } = state;
  const total = (values) => values.reduce((sum, value) => sum + value, 0);
  const sent = total(passes.map((pass) => pass.sent_bytes ?? pass.received_bytes));
  const labelled = new Set(labels.flatMap(({ frames }) => [...frames])).size;
  const figures = facts(
    ["Frames taken", count(frame.length)], ["Pictures received", count(pictured.length)], ["Passes", count(passes.length)],
    ["Sent, of the budget", `${bytes(sent)} of ${bytes(total(passes.map(({ budget_bytes }) => budget_bytes ?? 0)))}`],
    ["To send every frame", size_bytes.every((size) => size > 0) && bytes(total(size_bytes))],
    ["Position fixes", fixes.length && `${fixes.filter(({ accepted }) => accepted).length} of ${fixes.length} tried`],
    ["Labelled", labelled && count(labelled)]);
  const advice = labelled ? "" : " To label the pictures, run postcard ground on the folder that this report came from.";
  return panel("Summary", null, h(".headline", {}, figures), note(
    "The rover sent a few numbers for every frame, and the pictures that say most about the rest. ",
    `Click the route or the strip to see any frame, or the picture that stands for it.${advice}`));
}

start();
const flown = !state.traverse.recording;
fill(document.querySelector("main"), h(".column", {}, flown && overview(), traverseView(), flown && [budgetPanel(), fixesPanel(), picksPanel()]));
startMasthead();
