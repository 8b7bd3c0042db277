// The Export view.
import { button, fill, h, note, panel, table, tell } from "dom";
import { plural } from "format";
import { post } from "source";
import { state, watch } from "store";

const download = (name) => h("a.button", { href: `export/${name}`, download: name }, name);

function geoJson() {
  const link = download("traverse.geojson");
  const choices = [["", "odometry's metres"], ...["earth", "mars", "moon"].map((body) => [body, `degrees on ${body === "moon" ? "the " : ""}${body[0].toUpperCase()}${body.slice(1)}`])];
  const body = h("select", { "aria-label": "Coordinates" }, choices.map(([value, text]) => h("option", { value }, text)));
  const origin = h("input", { placeholder: "LAT,LON of x = y = 0", "aria-label": "Origin" });
  const hint = note("Leave the origin empty to tie the route to its last position fix.");
  function oninput() {
    origin.hidden = hint.hidden = !body.value;
    link.href = `export/traverse.geojson?${new URLSearchParams({ body: body.value, origin: origin.value })}`;
  }
  link.onclick = async (event) => {
    if (!event.isTrusted) return;
    event.preventDefault();
    const response = await fetch(link.href);
    if (!response.ok) return tell(await response.text(), "bad");
    h("a", { href: URL.createObjectURL(await response.blob()), download: link.download }).click();
  };
  oninput();
  return [link, ["The route, each frame with its estimates, and the position fixes.", h(".row.options", { oninput }, "Coordinates", body, origin), hint]];
}

export function savePanel() {
  const body = h("div");
  const element = panel("Save as a training traverse", null, body);
  watch(body, ["traverse", "learning"], () => {
    const { index, unsaved } = state.learning?.traverse ?? {};
    element.style.display = index ? "" : "none";
    const save = button("Save labels in index.csv", async () => tell((await post("labels/save")).text), { className: "primary", disabled: !unsaved });
    fill(body,
      h("p", {}, "Labels go into ", h("code", {}, index), ", where ", h("code", {}, "postcard train"), " reads them. Its other cells stay as they are, and the old file is kept beside it."),
      h(".row", {}, save, h("span.note", {}, unsaved ? `${plural(unsaved, "label")} not yet in it` : "It holds every label given here.")));
  });
  return element;
}

export function exportView() {
  const files = table(["File", "Holds"], [
    [download("report.html"), "The traverse, the chosen frames and the passes, as one page that needs no station."],
    [download("estimate.csv"), "Every frame's estimate, standard deviation and 90% interval, for each label."],
    [download("labels.csv"), "The labels as given, in the form that postcard reconstruct reads."],
    [download("attributes.csv"), "Every frame's position, quality and descriptor."],
    geoJson(),
  ]);
  return h(".column.narrow", {}, panel("Export", null, files), savePanel());
}
