// The report: the live page's panels, one under the other.
import { budgetPanel } from "budget";
import { fill, h } from "dom";
import { fixesPanel } from "fixes";
import { startMasthead } from "masthead";
import { picksPanel } from "picks";
import { start } from "source";
import { state } from "store";
import { traverseView } from "traverse";

start();
const passes = !state.traverse.recording && [budgetPanel(), fixesPanel(), picksPanel()];
fill(document.querySelector("main"), h(".column", {}, traverseView(), passes));
startMasthead();
