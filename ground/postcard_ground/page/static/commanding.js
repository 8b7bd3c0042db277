// The commands: a form to queue one, and the state of each.
import { badge, button, fill, h, note, panel, table, tell } from "dom";
import { post } from "source";
import { state, watch } from "store";

const RANGE = ["first", "last"];
// Each is a title, what it always sends, and what it asks for.
const COMMANDS = [
  ["Send a frame", { type: "SendFrame", full: false }, ["frame"]],
  ["Send a frame at full size", { type: "SendFrame", full: true }, ["frame"]],
  ["Send a frame's stereo partner", { type: "SendFrame", full: false, partner: true }, ["frame"]],
  ["Set frames' priority", { type: "Prioritise" }, [...RANGE, "priority"]],
  ["Exclude frames", { type: "Exclude" }, RANGE],
  ["Stop excluding frames", { type: "Exclude", excluded: false }, RANGE],
  ["Pin frames", { type: "Pin" }, RANGE],
  ["Unpin frames", { type: "Pin", pinned: false }, RANGE],
  ["Delete frames", { type: "Delete" }, RANGE],
  ["Start a pass now", { type: "StartPass" }, ["budget"]],
  ["Change the scheduler", { type: "ChangeScheduler" }, ["yaml"]],
  ["Change the contact plan", { type: "ChangeContacts" }, ["yaml"]],
];
const HINTS = { budget: "such as 40kB", yaml: "YAML. Empty text returns to the rover's config." };
const TONES = { queued: "plain", sent: "wait", done: "good", refused: "bad" };

function form() {
  const menu = h("select", { "aria-label": "Command" }, COMMANDS.map(([title], value) => h("option", { value }, title)));
  const inputs = h("span.contents");
  menu.onchange = () => fill(inputs, COMMANDS[menu.value][2].map((name) =>
    h(name === "yaml" ? "textarea" : "input.argument", { name, placeholder: HINTS[name] ?? name, "aria-label": name })));
  menu.onchange();
  const queue = button("Queue", async () => {
    const typed = Object.fromEntries([...inputs.children].map(({ name, value }) => [name, name === "yaml" ? value : value.trim()]));
    const command = { ...COMMANDS[menu.value][1], ...typed };
    if (command.type === "Delete" && !confirm(`Erase frames ${command.first} to ${command.last} from the rover, for good?`)) return;
    tell(`Command ${(await post("commands", command)).id} is queued.`);
  });
  return h(".row.options", {}, menu, inputs, queue);
}

function commandRow({ id, text, state: stage, answer }) {
  const [, name, values] = text.match(/^(\w*)\(?(.*?)\)?$/s);
  return [String(id), [h("strong", {}, name), " ", h("span.note", {}, values)], badge(stage, TONES[stage]), answer];
}

export function commandPanel() {
  const [entry, list] = [form(), h(".short")];
  watch(list, ["link"], () => {
    const { commands = [], can_command } = state.link ?? {};
    entry.hidden = !can_command;
    fill(list,
      !can_command && note("To send commands, start the station with --link, and name a key in that file."),
      commands.length ? table(["No.", "Command", "State", "Answer"], commands.toReversed().map(commandRow)) : can_command && note("No command yet."));
  });
  return panel("Commands", null, entry, list);
}
