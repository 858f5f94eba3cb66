// The report, as docs/report.md describes it. Reports of other tools' cubes and of differences lack many fields.
import { loadJson } from "../shell/data";
import { ranges } from "../shell/format";
import type { State } from "../shell/types";

export interface Place {
  callpath?: string[];
  ranks?: number[];
  file?: string;
  line?: number;
}

export interface Finding extends Place {
  id: string;
  title: string;
  text: string;
  advice?: string;
  seconds: number;
  share: number;
  cause?: Place;
}

export interface Waits {
  count: number;
  max_seconds: number;
  quartiles_seconds: number[];
  histogram: { from_seconds: number; to_seconds: number; count: number }[];
  worst: { seconds: number; callpath: string[] }[];
}

export interface Part {
  name: string;
  seconds: number;
  share: number;
}

export interface Change {
  id: string;
  name: string;
  seconds: number;
}

export interface Run {
  seconds?: number;
  processes?: number;
  partial?: boolean;
  missing_ranks?: number;
  unfinished_processes?: number;
  stopped_processes?: number;
  damaged_blocks?: number;
  lost_events?: number;
  open_calls?: number;
  attached?: unknown;
  host_types?: { labels: Record<string, string>; hosts: string[] }[];
}

export type Efficiency = Partial<Record<string, number>>;

export interface Report {
  headline: string;
  verdict?: string;
  healthy?: boolean;
  run?: Run;
  findings: Finding[];
  notes?: string[];
  total_seconds?: number;
  breakdown?: Part[];
  efficiency?: Efficiency;
  machine?: { title: string; text: string; advice?: string }[];
  hotspots?: (Part & Place)[];
  hot_lines?: { file: string; line: number; function: string; seconds: number; share: number }[];
  metrics?: { name: string; value?: number; unit: string }[];
  hang?: { headline: string; lines: string[]; advice?: string; waits: (Place & { call: string })[] };
  counters?: { name: string; value: number; unit: string }[];
  files?: { name: string; seconds: number; bytes_read: number; bytes_written: number }[];
  waits?: Partial<Record<string, Waits>>;
  difference?: { kinds: Change[]; worse: (Change & Place)[]; better: (Change & Place)[] };
}

export interface Overview {
  report: Report;
  /** With --baseline: its report, and that of the difference. */
  baseline?: Report;
  change?: Report;
}

let loading: Promise<Overview> | undefined;

export function loadOverview(): Promise<Overview> {
  loading ??= Promise.all([loadJson<Report>("report"), loadJson<Omit<Overview, "report">>("comparison")]).then(
    ([report, comparison]) => ({ report, ...comparison }),
  );
  return loading;
}

export function waitsOf({ waits = {} }: Report, id: string): Waits | undefined {
  return Object.hasOwn(waits, id) ? waits[id] : undefined;
}

const NAMES_IN_LINK = 32;

/** The state that selects a place in the trees. */
export function stateOf({ callpath = [], ranks = [], line }: Place, metric?: string): State {
  return {
    metric,
    path: JSON.stringify(callpath.slice(-NAMES_IN_LINK)),
    line: line?.toString(),
    ranks: ranges(ranks, ","),
  };
}
