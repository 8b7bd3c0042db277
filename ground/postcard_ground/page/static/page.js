// The live page: its views, and moving between them.
import { fill, h } from "dom";
import { exportView } from "export";
import { labellingView } from "labelling";
import { learningView } from "learning";
import { startMasthead } from "masthead";
import { passesView } from "passes";
import { planningView } from "planning";
import { start } from "source";
import { update } from "store";
import { traverseView } from "traverse";

const builders = {
  Traverse: traverseView, Labelling: labellingView, Passes: passesView,
  Planning: planningView, Learning: learningView, Export: exportView,
};
const views = Object.entries(builders).map(([title, build]) => {
  const name = title.toLowerCase();
  return { name, tab: h("a", { href: `#${name}` }, title), element: h("div", { id: `${name}-view` }, build()) };
});

function show() {
  const chosen = views.find(({ name }) => `#${name}` === location.hash) ?? views[0];
  for (const view of views) {
    view.element.hidden = view !== chosen;
    view.tab.ariaCurrent = view === chosen ? "page" : null;
  }
  update({ view: chosen.name });
}

fill(document.querySelector("nav"), views.map(({ tab }) => tab));
fill(document.querySelector("main"), views.map(({ element }) => element));
addEventListener("hashchange", show);
show();
startMasthead();
start();
