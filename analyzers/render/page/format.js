// Numbers as the terminal shows them.

const HOUR_NS = 3600e9;

/** @type {(value: number) => string} */
const threeDigits = (value) => String(Number(value.toPrecision(3)));

/** @type {(value: number, step: number, units: string[]) => string} */
function withUnit(value, step, units) {
  let unit = 0;
  for (; value >= step && unit < units.length - 1; unit++) value /= step;
  return `${value >= 1000 ? Math.round(value) : threeDigits(value)} ${units[unit]}`;
}

/** @type {(ns: number) => string} */
const duration = (ns) => (ns >= HOUR_NS ? `${threeDigits(ns / HOUR_NS)} h` : withUnit(ns, 1000, ["ns", "µs", "ms", "s"]));

/** @type {(value: number) => string} */
const bytes = (value) => withUnit(value, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB"]);

/** @type {(perSecond: number) => string} */
const speed = (perSecond) => `${bytes(perSecond)}/s`;

/** @type {(value: number) => string} */
const count = (value) => value.toLocaleString("en-US");

/** @type {(value: number, noun: string) => string} */
const plural = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

/** @type {(part: number, all: number) => number} */
const percentOf = (part, all) => (all ? (100 * part) / all : 0);

/** @type {(value: number) => string} */
const percent = (value) => `${Number(value.toFixed(1))}%`;

/** @type {(text: string) => string} */
const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @type {(ranges: string) => string} "0-3,8" for people, cut short. */
function ranksPhrase(ranges) {
  const shown = 6;
  const pieces = ranges.split(",");
  const noun = /[,-]/.test(ranges) ? "ranks" : "rank";
  return ranges && `${noun} ${pieces.slice(0, shown).join(",")}${pieces.length > shown ? ",…" : ""}`;
}

/** @type {(operation: {name: string, kind: string}) => string} */
const operationTitle = ({ name, kind }) => (kind === "completion" ? `${name} (to completion)` : name);
