export const count = (value) => value.toLocaleString("en");

export const plural = (value, noun, nouns = `${noun}s`) => `${count(value)} ${value === 1 ? noun : nouns}`;

export const known = (value) => Number.isFinite(value);

export const number = (value, digits = 3) => (known(value) ? String(Number(value.toPrecision(digits))) : "");

function scaled(value, units) {
  if (!known(value)) return "";
  const [factor, unit] = units.find(([size]) => Math.abs(value) >= size) ?? units.at(-1);
  return `${number(value / factor)} ${unit}`;
}

export const bytes = (value) => scaled(value, [[1e9, "GB"], [1e6, "MB"], [1e3, "kB"], [1, "B"]]);

export const metres = (value) => (known(value) ? `${count(Number(value.toFixed(Math.abs(value) < 100 ? 1 : 0)))} m` : "");

// A replay's clock stands still at 0, which says nothing.
export const clock = (seconds) => (seconds ? time(seconds) : "");

// Mission time is a date if it is plainly Unix time, and otherwise time since the start.
export function time(seconds) {
  if (seconds > 1e9 && seconds < 1e10) return `${new Date(seconds * 1000).toISOString().slice(0, 19).replace("T", " ")} UTC`;
  if (seconds > 1e8) return `${count(Math.round(seconds))} s`; // a spacecraft clock
  return scaled(seconds, [[86400, "d"], [3600, "h"], [60, "min"], [1, "s"]]);
}

export const labelName = (column) => column.replace(/^label_(?=.)/, "").replaceAll("_", " ");
