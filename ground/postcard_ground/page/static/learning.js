// The Learning view: retrain, compare, and send the result to the rover.
import { badge, button, empty, facts, fill, h, meter, note, panel, table, tell } from "dom";
import { bytes, count, labelName, number } from "format";
import * as source from "source";
import { state, watch } from "store";

const FEWEST_TO_TRUST = 10;
const identity = ({ name, id }) => [name, " ", h("code", {}, id)];

function flyingPanel() {
  const [title, body] = [h("span"), h("div")];
  watch(body, ["traverse", "link"], () => {
    const { model, recording } = state.traverse;
    const { health, can_command } = state.link ?? {};
    const reported = health && health.model_id !== model.id;
    const rollBack = button("Roll back to the model before", async () => {
      await source.post("commands", { type: "RollBackModel" });
      tell("The roll-back is queued.");
    });
    fill(title, recording ? "Model in use" : "Flying model");
    fill(body,
      facts(
        ["Model", identity(model)], ["Trained on", model.labels.map(labelName).join(", ") || "no labels"],
        reported && [`The rover's report in pass ${health.pass_number}`, h("code", {}, health.model_id)]),
      can_command && h(".row", {}, rollBack));
  });
  return panel(title, null, body);
}

function verdict({ labelled, flying_error, retrained_error }) {
  if (labelled < FEWEST_TO_TRUST) return badge("too few labels to tell");
  if (retrained_error < 0.9 * flying_error) return badge("better", "good");
  return retrained_error > 1.1 * flying_error ? badge("worse", "bad") : badge("much the same");
}

function comparison({ labelled, comparisons }) {
  const rows = Object.entries(labelled).map(([label, frames]) => {
    const found = comparisons.find((one) => one.label === label);
    const errors = [found?.flying_error, found?.retrained_error];
    const bars = errors.map((error) => found && [number(error, 2), meter(error, Math.max(...errors))]);
    return [labelName(label), count(frames), ...bars, verdict(found ?? { labelled: 0 })];
  });
  return table(["Label", "#Labelled", "Error before", "Error retrained", ""], rows);
}

function uplink({ model, command }) {
  const { can_command, commands, health } = state.link ?? {};
  if (health?.model_id === model.id) return badge("active on the rover", "good");
  const sent = commands?.find(({ id }) => id === command);
  if (sent && sent.state !== "refused") return badge(sent.state === "done" ? "uplinked" : `uplink ${sent.state}`, "wait");
  const send = button("Uplink and activate", () => source.post("uplink", { id: model.id }), { className: "primary" });
  return can_command && [send, sent && badge(`refused: ${sent.answer}`, "bad")];
}

function result(trial) {
  return [
    facts(["Retrained model", identity(trial.model)], ["From", identity(trial.parent)], ["Size", bytes(trial.size_bytes)]),
    comparison(trial),
    h(".options", {}, note("Mean absolute error by cross-validation: each labelled frame is estimated by a model that was not shown it.")),
    h(".row", {}, uplink(trial), h("a.button", { href: "export/retrained.model", download: "" }, "Download")),
  ];
}

export function learningView() {
  const body = h("div");
  const retrain = button("Retrain", async () => {
    retrain.textContent = "Retraining…";
    await source.post("retrain").finally(() => (retrain.textContent = "Retrain"));
  });
  watch(body, ["learning", "link", "labels"], () => {
    const trial = state.learning?.trial;
    const tally = state.labels.filter(({ frames }) => frames.length).map(({ name, frames }) => `${labelName(name)} on ${count(frames.length)}`);
    const advice = tally.length ? `Labelled so far: ${tally.join(", ")}. Nothing goes to the rover until you send it.` : "Label a few pictures first.";
    fill(body, trial ? result(trial) : empty("Not retrained yet", advice));
  });
  return h(".column.narrow", {}, flyingPanel(), panel("Learn from the labels so far", retrain, body));
}
