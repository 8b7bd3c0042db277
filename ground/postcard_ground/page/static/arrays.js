// Long columns: how they arrive, and how they are thinned to what a screen can show.

const KINDS = {
  int8: Int8Array, uint8: Uint8Array, int32: Int32Array, uint32: Uint32Array, float32: Float32Array, float64: Float64Array,
};

function fromBase64(text) {
  if (Uint8Array.fromBase64) return Uint8Array.fromBase64(text);
  const binary = atob(text);
  const data = new Uint8Array(binary.length);
  for (let at = 0; at < data.length; at++) data[at] = binary.charCodeAt(at);
  return data;
}

export const parse = (text) =>
  JSON.parse(text, (_, value) => (value?.base64 === undefined ? value : new KINDS[value.kind](fromBase64(value.base64).buffer)));

// The first index whose value is at least the given one, in a rising array.
export function lowerBound(sorted, value) {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

export function nearest(sorted, value) {
  const after = Math.min(lowerBound(sorted, value), sorted.length - 1);
  return after > 0 && value - sorted[after - 1] < sorted[after] - value ? after - 1 : after;
}

// Equal bins over a range, each as its middle and its rows. An empty bin borrows the nearest row.
export function bins(along, [low, high], count) {
  const width = (high - low) / count;
  return Array.from({ length: count }, (_, at) => {
    const middle = low + (at + 0.5) * width;
    const [first, end] = [at, at + 1].map((edge) => lowerBound(along, low + edge * width));
    const row = nearest(along, middle);
    return end > first ? { middle, first, end } : { middle, first: row, end: row + 1 };
  });
}

// The mean of a bin's known values, or null.
export function average(values, { first, end }, missing) {
  let [sum, count] = [0, 0];
  for (let row = first; row < end; row++) {
    const value = values[row];
    if (value === missing || Number.isNaN(value)) continue;
    sum += value;
    count++;
  }
  return count ? sum / count : null;
}

// At most `most` whole numbers, evenly spread from first to end − 1.
export function spread(first, end, most) {
  const length = Math.max(0, Math.min(most, end - first));
  return Array.from({ length }, (_, at) => first + Math.round((at * (end - 1 - first)) / (length - 1 || 1)));
}

export const thinned = (items, most) => spread(0, items.length, most).map((at) => items[at]);
