// Which times and locations are in view and what is selected, as the URL holds them, and the moves between such states.
import { ranges } from "../shell/format";
import type { State } from "../shell/types";
import type { Legend, Visit, Wait } from "./legend";

export interface Viewport {
  from: number;
  to: number;
  /** Ascending. */
  locations: number[];
}

export interface Selection {
  wait?: Wait;
  visit?: Visit;
}

const SHORTEST_NS = 10;
/** As the windows of analyzer/timeline/embed.c have them. */
const FEW_LOCATIONS = 16;
const NEIGHBOURS = 2;

export const clamp = (value: number, least: number, most: number): number => Math.max(least, Math.min(value, most));
const run = (first: number, count: number): number[] => Array.from({ length: count }, (_, index) => first + index);

/** A test for the numbers of a text such as "0-3, 7"; undefined if it is no such text. */
function parseRanges(text: string): ((number: number) => boolean) | undefined {
  if (!/^\s*\d+(\s*-\s*\d+)?(\s*,\s*\d+(\s*-\s*\d+)?)*\s*$/.test(text)) return undefined;
  const parts = text.split(",").map((part) => part.split("-").map(Number));
  return (number) => parts.some((ends) => number >= ends[0] && number <= ends[ends.length - 1]);
}

/** An empty text means all ranks, and a malformed one none. */
export function locationsOfRanks(legend: Legend, text: string): number[] {
  const isChosen = text.trim() ? parseRanges(text) : (): boolean => true;
  return legend.data.locations.flatMap(([rank], location) => (isChosen?.(rank) ? [location] : []));
}

/** Moves the times into the run, keeping their distance if it fits. */
function within(legend: Legend, from: number, to: number): Pick<Viewport, "from" | "to"> {
  const length = Math.min(Math.max(Math.round(to - from), SHORTEST_NS), legend.data.end_ns);
  const start = clamp(Math.round(from), 0, legend.data.end_ns - length);
  return { from: start, to: start + length };
}

export function viewportOf(legend: Legend, state: State): Viewport {
  const all = run(0, legend.data.locations.length);
  const chosen = all.filter(parseRanges(state.locations ?? "") ?? (() => true));
  const [from, to] = [Number(state.from ?? 0), Number(state.to ?? legend.data.end_ns)];
  const times = Number.isFinite(to - from) && to > from ? within(legend, from, to) : within(legend, 0, Infinity);
  return { ...times, locations: chosen.length ? chosen : all };
}

export function stateOf(legend: Legend, viewport: Viewport): State {
  const { from, to } = within(legend, viewport.from, viewport.to);
  const isWhole = to - from === legend.data.end_ns;
  const isAll = viewport.locations.length === legend.data.locations.length;
  return {
    from: isWhole ? undefined : String(from),
    to: isWhole ? undefined : String(to),
    locations: isAll ? undefined : ranges(viewport.locations, ","),
  };
}

export function selectionOf(legend: Legend, state: State): Selection {
  const { locations, regions } = legend.data;
  const parse = (text: string | undefined, length: number): number[] | undefined => {
    const numbers = (text ?? "").split(",").map(Number);
    return numbers.length === length && numbers.every(Number.isInteger) && numbers[0] in locations && numbers[1] >= 0
      ? numbers
      : undefined;
  };
  const wait = parse(state.wait, 7) as Wait | undefined;
  const visit = parse(state.visit, 4) as Visit | undefined;
  if (wait && (wait[4] === -1 || wait[4] in locations)) return { wait };
  return visit && visit[3] in regions ? { visit } : {};
}

export const selecting = ({ wait, visit }: Selection): State => ({ wait: wait?.join(), visit: visit?.join() });

/** `anchor`, from 0 to 1, stays in place. A factor below 1 zooms in. */
export function zoomTime(viewport: Viewport, anchor: number, factor: number): Viewport {
  const length = viewport.to - viewport.from;
  const wanted = Math.max(length * factor, SHORTEST_NS);
  const from = viewport.from + anchor * (length - wanted);
  return { ...viewport, from, to: from + wanted };
}

export function zoomLocations(legend: Legend, viewport: Viewport, anchor: number, factor: number): Viewport {
  const { locations } = viewport;
  const total = legend.data.locations.length;
  const count = clamp((factor < 1 ? Math.floor : Math.ceil)(locations.length * factor), 1, total);
  const held = locations[clamp(Math.floor(anchor * locations.length), 0, locations.length - 1)];
  const first = held - clamp(Math.floor(anchor * count), 0, count - 1);
  return { ...viewport, locations: run(clamp(first, 0, total - count), count) };
}

/** By a share of the window's length, and by whole locations. */
export function pan(legend: Legend, viewport: Viewport, share: number, lanes: number): Viewport {
  const { from, to, locations } = viewport;
  const step = clamp(lanes, -locations[0], legend.data.locations.length - 1 - locations[locations.length - 1]);
  const shift = share * (to - from);
  return { from: from + shift, to: to + shift, locations: locations.map((location) => location + step) };
}

function near(legend: Legend, wanted: number[]): number[] {
  const all = run(0, legend.data.locations.length);
  const isNear = (location: number): boolean =>
    wanted.some((other) => other >= 0 && Math.abs(location - other) <= NEIGHBOURS);
  return all.length <= FEW_LOCATIONS ? all : all.filter(isNear);
}

/** The selected thing in the middle third, with the locations that it involves. */
export function around(legend: Legend, { wait, visit }: Selection, current?: Viewport): Viewport {
  const [location, from, to] = wait ?? visit ?? [0, 0, legend.data.end_ns];
  const wanted = wait && wait[4] >= 0 ? [location, wait[4]] : [location];
  const isShown =
    current && current.locations.length <= 2 * FEW_LOCATIONS && wanted.every((at) => current.locations.includes(at));
  const margin = Math.max(to - from, SHORTEST_NS);
  return {
    from: Math.max(from - margin, 0),
    to: Math.min(to + margin, legend.data.end_ns),
    locations: isShown ? current.locations : near(legend, wanted),
  };
}
