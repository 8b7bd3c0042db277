// The Passes view.
import { budgetPanel } from "budget";
import { commandPanel } from "commanding";
import { badge, empty, facts, fill, h, meter, note, panel, table } from "dom";
import { fixesPanel } from "fixes";
import { bytes, clock, count, plural } from "format";
import { picksPanel } from "picks";
import { state, watch } from "store";

function healthPanel() {
  const [status, body] = [h(".row"), h("div")];
  watch(body, ["link"], () => {
    const { health, rejected_packets } = state.link ?? {};
    if (!health) return fill(body, empty("No word from the rover yet", "It reports its health at the start of each pass."));
    fill(status,
      h("span.note", {}, `as of pass ${health.pass_number}`), health.healthy ? badge("healthy", "good") : badge("not healthy", "bad"),
      !health.perception_ok && badge("perception is down", "bad"), !health.store_ok && badge("the store is failing", "bad"));
    const counts = { Stored: "stored", Dropped: "dropped", "To describe": "waiting", Evicted: "evicted", Delivered: "delivered", "Files in flight": "in_flight", Restarts: "restarts" };
    const storage = [`${bytes(health.store_bytes)} used, ${bytes(health.free_bytes)} free`, meter(health.store_bytes, health.store_bytes + health.free_bytes)];
    fill(body, facts(
      ...Object.entries(counts).map(([title, name]) => [title, count(health[name])]),
      ["Storage", storage], ["Model", health.model_id], ["Mission time", clock(health.time_s)], ["Damaged packets", count(rejected_packets)]));
  });
  return panel("Rover", status, body);
}

function listPanel(title, keys, headings, nothing, rows) {
  const body = h(".short");
  watch(body, keys, () => {
    const found = state.link && state.downlink ? rows() : [];
    fill(body, found.length ? table(headings, found) : note(nothing));
  });
  return panel(title, null, body);
}

const transferRows = () => state.link.transfers.map(({ name, size_bytes, received_bytes, last_pass }) =>
  [name ?? "not yet named", meter(received_bytes, size_bytes ?? Infinity), `${bytes(received_bytes)} of ${bytes(size_bytes) || "?"}`, String(last_pass)]);

const eventRows = () => state.link.events.toReversed().map(({ time_s, code, severity, repeats, process, text }) => [
  time_s > 0 && h("span.unbroken", {}, clock(time_s)),
  badge(String(state.link.event_names[code] ?? code).toLowerCase().replaceAll("_", " "), { warning: "wait", error: "bad" }[severity]),
  [h("span.note", {}, `${process}: `), text, repeats > 0 && h("span.note", {}, ` (and ${plural(repeats, "other")})`)],
]);

const fileRows = () => state.downlink.others.toReversed().map(({ id, name, kind, fault, size_bytes, pass_number }) =>
  [h("a", { href: `files/${id}` }, name), fault ? `set aside: ${fault}` : kind, bytes(size_bytes), String(pass_number)]);

export function passesView() {
  const transfers = listPanel("Transfers in progress", ["link", "downlink"], ["File", "", "#Received", "#Last pass"], "None.", transferRows);
  const files = listPanel("Other files", ["link", "downlink"], ["File", "Kind", "#Size", "#Pass"], "No stereo partner or instrument's file has arrived.", fileRows);
  const events = listPanel("Events", ["link", "downlink"], ["Time", "Event", ""], "None reported.", eventRows);
  const content = h(".column", {},
    healthPanel(), budgetPanel(), h(".split", {}, commandPanel(), events), h(".split", {}, transfers, files), fixesPanel(), picksPanel());
  const none = h("section.panel", {}, empty("A recording has no passes", "Run postcard replay on it, and open the folder that it leaves."));
  return watch(h("div", {}, none, content), ["traverse"], () => {
    content.hidden = state.traverse.recording;
    none.hidden = !content.hidden;
  });
}
