// The timeline's colours. Computation is calm, so that what interrupts it stands out. Patterns differ in hatching too.
import { color, isDark, type Rgb, seriesColor } from "../shell/theme";
import { Activity, type Legend } from "./legend";

export const ACTIVITY_NAMES = ["Computation", "Communication", "Thread synchronization", "File I/O", "Sleep, other"];
const WAIT_SERIES = [5, 1, 3, 6];
const REGION_SERIES = [0, 2, 3, 1, 6, 7];
const HATCH_PERIOD = 8;

function rgbOf(hex: string): Rgb {
  const digits = hex.length === 4 ? hex.replace(/\w/g, "$&$&") : hex;
  const value = parseInt(digits.slice(1), 16);
  return [value >> 16, (value >> 8) & 255, value & 255];
}

export const blend = (from: Rgb, to: Rgb, share: number): Rgb => [
  Math.round(from[0] + (to[0] - from[0]) * share),
  Math.round(from[1] + (to[1] - from[1]) * share),
  Math.round(from[2] + (to[2] - from[2]) * share),
];

/** As a pixel of an image. */
export const packed = (red: number, green: number, blue: number): number =>
  (0xff000000 | (blue << 16) | (green << 8) | red) >>> 0;

/** Whether a pattern's hatching covers this pixel: rising lines, falling lines or dots. */
export function isHatched(pattern: number, x: number, y: number): boolean {
  const kind = (pattern + 2) % 3;
  return kind === 2 ? (x & 3) === 0 && (y & 3) === (x & 4) >> 1 : ((kind ? x - y : x + y) & (HATCH_PERIOD - 1)) === 0;
}

export class Palette {
  readonly isDark = isDark();
  readonly surface = rgbOf(color("surface"));
  readonly ink = rgbOf(color("text"));
  /** By activity, up to `Other`. */
  readonly activities: Rgb[] = [
    blend(this.surface, rgbOf(seriesColor(7)), this.isDark ? 0.3 : 0.28),
    blend(this.surface, rgbOf(color("communication")), this.isDark ? 0.75 : 1),
    rgbOf(seriesColor(2)),
    rgbOf(seriesColor(0)),
    rgbOf(seriesColor(7)),
  ];
  private readonly waits = WAIT_SERIES.map((series) => rgbOf(seriesColor(series)));
  private readonly regions = new Map<number, Rgb>();

  constructor(private readonly legend: Legend) {}

  wait(pattern: number): Rgb {
    return this.waits[Math.max(pattern - 1, 0) % this.waits.length];
  }

  hatch(pattern: number): Rgb {
    return blend(this.wait(pattern), [0, 0, 0], 0.3);
  }

  /** A call has its activity's colour, and any other region a pale one that follows from its name. */
  region(region: number): Rgb {
    let rgb = this.regions.get(region);
    if (rgb) return rgb;
    const activity = this.legend.activity(region);
    let hash = 0;
    for (const letter of this.legend.name(region).slice(0, 200)) hash = (hash * 31 + letter.charCodeAt(0)) % 1000003;
    const series = this.legend.level(region) === 1 ? 7 : REGION_SERIES[hash % REGION_SERIES.length];
    rgb =
      activity === Activity.Compute ? blend(this.surface, rgbOf(seriesColor(series)), 0.24) : this.activities[activity];
    this.regions.set(region, rgb);
    return rgb;
  }
}
