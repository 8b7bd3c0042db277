// The source of the live page: the station. embedded.js stands in its place in a report.
import { parse } from "arrays";
import { chooseDefaults, state, update } from "store";

const POLL_MS = 1000;
const SETTLE_MS = 400;
const wanted = {};
let entering = Promise.resolve();
let revisions, settling;

export const live = true;

export const inReadingOrder = (items) => items.toReversed(); // the newest first

export function pictureUrl(row, side) {
  const { frame, picture } = state.traverse;
  return `pictures/${frame[row]}?side=${side}&version=${picture[row]}`;
}

export async function get(path, options) {
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Error("The station does not answer.");
  });
  const text = await response.text();
  if (!response.ok) throw new Error(text);
  return parse(text);
}

const send = (path, body) => get(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });

export async function post(path, body = {}) {
  const answer = await send(path, body);
  await refresh();
  return answer;
}

// Labels are sent in the order typed, and none waits for the redrawing after the one before.
export async function enterLabel(entry) {
  const saved = entering.then(() => send("labels", entry));
  entering = saved.catch(() => {});
  const { revision } = await saved;
  revisions.labels = revision;
  followLabel();
  await load("labels", revision).catch(fail);
}

// Fetches a part unless it is up to date. An answer that was overtaken is dropped.
async function load(part, revision, query = "") {
  if (wanted[part] === revision) return;
  wanted[part] = revision;
  try {
    const value = await get(part + query);
    if (wanted[part] === revision) update({ [part]: value });
  } catch (error) {
    if (wanted[part] === revision) delete wanted[part];
    throw error;
  }
}

const fail = (error) => update({ fault: error.message });

const labelRevision = (also) => [revisions.traverse, revisions.labels, state.label, also].join();

function loadForLabel(part, also, query = "") {
  if (state.label) load(part, labelRevision(also), `?label=${encodeURIComponent(state.label)}${query}`).catch(fail);
}

// The estimate comes first. What is slower waits for a pause in the labelling.
// A long traverse's comes as an outline, and then whole, unless the view has no use for more.
export function followLabel() {
  if (wanted.estimate !== labelRevision("whole")) loadForLabel("estimate", "quick", "&quick");
  clearTimeout(settling);
  settling = setTimeout(() => {
    load("stand_ins", revisions.traverse).catch(fail);
    if (state.view === "labelling") loadForLabel("suggestion", revisions.link);
    if (state.estimate?.outline && (state.view === "traverse" || state.range)) loadForLabel("estimate", "whole");
  }, SETTLE_MS);
}

async function refresh() {
  revisions = await get("revisions");
  await Promise.all(["traverse", "labels", "downlink", "link", "learning"].map((part) => load(part, revisions[part])));
  if (state.fault) update({ fault: null });
  if (!state.traverse || !state.labels) return;
  chooseDefaults();
  followLabel();
}

export async function start() {
  await refresh().catch(fail);
  setTimeout(start, POLL_MS);
}
