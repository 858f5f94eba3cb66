// Puts a whole drawing together: the axis, the lanes' names and their contents; and the strip with the whole run.
import { canvasOf, prepareCanvas } from "../shell/dom";
import { shorten } from "../shell/format";
import { color } from "../shell/theme";
import { Columns, drawBands, imageOf } from "./bands";
import { drawCounter } from "./counter";
import { drawCritical, drawMessages, drawSelection, messagesIn, stepsIn } from "./overlays";
import type { Message, Step } from "./picture";
import { drawRegions } from "./regions";
import { AXIS_PX, type Scene } from "./scene";

const STRIP_PX = 34;

/** The least of 1, 2, 5, 10, 20… that is at least so large. */
function roundStep(least: number): number {
  const power = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
  return power * ([1, 2, 5].find((factor) => power * factor >= least) ?? 10);
}

/** A time in a unit that suits `scale`, with the digits that tell apart two which are `step` apart. */
export function moment(time: number, step: number, scale = time): string {
  const power = Math.min(Math.floor(Math.log10(Math.max(scale, 1)) / 3), 3);
  const decimals = Math.max(3 * power - Math.floor(Math.log10(Math.max(step, 1))), 0);
  return `${(time / 1000 ** power).toFixed(decimals)} ${["ns", "µs", "ms", "s"][power]}`;
}

function drawAxis(pen: CanvasRenderingContext2D, { layout }: Scene): void {
  const { from, to } = layout.viewport;
  const step = roundStep(layout.nsPerPx * (pen.measureText(moment(to, 100 * layout.nsPerPx)).width + 30));
  pen.textBaseline = "middle";
  for (let time = Math.ceil(from / step) * step; time <= to; time += step) {
    const x = Math.round(layout.x(time));
    const text = moment(time, step, to);
    pen.fillStyle = color("border");
    pen.fillRect(x, 4, 1, AXIS_PX - 4);
    pen.fillStyle = color("muted");
    if (x + 4 + pen.measureText(text).width < layout.canvas.width) pen.fillText(text, x + 4, AXIS_PX / 2);
  }
}

function drawNames(pen: CanvasRenderingContext2D, { layout, legend }: Scene): void {
  const every = layout.lane >= 12 ? 1 : 2 ** Math.ceil(Math.log2(18 / layout.lane));
  const { locations } = layout.viewport;
  pen.textAlign = "right";
  locations.forEach((location, index) => {
    const [rank, thread, process, name] = legend.data.locations[location];
    const isFirst = !index || legend.data.locations[locations[index - 1]][0] !== rank;
    const skips = index > 0 && locations[index - 1] !== location - 1;
    pen.fillStyle = color(skips ? "muted" : "border");
    if (index && !layout.isDense && (skips || (isFirst && legend.hasThreads)))
      pen.fillRect(8, Math.round(layout.top(index) - layout.gap / 2 - 0.5), layout.left + layout.width - 8, 1);
    if (index % every) return;
    const own = shorten(name, 18) || `thread ${thread}`;
    const text = !thread || every > 1 ? process : isFirst ? `${process}, ${thread}` : own;
    pen.fillStyle = color(text === own ? "muted" : "text");
    pen.fillText(text, layout.left - 8, Math.max(layout.y(location), AXIS_PX + 5), layout.left - 12);
  });
  pen.textAlign = "left";
}

/** What was drawn singly; undefined where that was too much. */
export interface Drawn {
  messages?: Message[];
  steps?: Step[];
}

export function drawChart(canvas: HTMLCanvasElement, scene: Scene): Drawn {
  const { layout } = scene;
  const pen = prepareCanvas(canvas, layout.canvas.width, layout.canvas.height);
  const messages = scene.showsMessages ? messagesIn(scene) : undefined;
  const steps = scene.showsCritical ? stepsIn(scene) : undefined;
  drawAxis(pen, scene);
  drawNames(pen, scene);
  pen.beginPath();
  pen.rect(layout.left, AXIS_PX - 2, layout.width, layout.bottom - AXIS_PX + 4);
  pen.clip();
  drawBands(pen, scene, scene.showsCritical && !steps);
  drawRegions(pen, scene);
  drawCounter(pen, scene);
  if (messages) drawMessages(pen, scene, messages);
  if (steps) drawCritical(pen, scene, steps);
  drawSelection(pen, scene);
  return { messages, steps };
}

/** All locations together over the whole run, with the window in view. */
export class RunStrip {
  private key = "";
  private image: HTMLCanvasElement | undefined;

  constructor(readonly canvas: HTMLCanvasElement) {}

  draw({ layout, legend, palette, pictures: [whole] }: Scene): void {
    const pen = prepareCanvas(this.canvas, layout.canvas.width, STRIP_PX);
    const key = [layout.width, palette.isDark].join();
    if (key !== this.key || !this.image) {
      const columns = new Columns(Math.min(Math.round(layout.width / 2), 512), whole.from, whole.to);
      for (let row = 0; row < whole.rows; row++) columns.add(whole, row, 1 / whole.rows);
      [this.key, this.image] = [key, canvasOf(imageOf(columns, STRIP_PX - 6, palette, { isPlain: true }))];
    }
    pen.drawImage(this.image, layout.left, 4, layout.width, STRIP_PX - 6);
    const xOf = (time: number): number => layout.left + (time / legend.data.end_ns) * layout.width;
    const [left, right] = [xOf(layout.viewport.from), xOf(layout.viewport.to)];
    pen.fillStyle = color("surface");
    pen.globalAlpha = 0.5;
    pen.fillRect(layout.left, 0, left - layout.left, STRIP_PX);
    pen.fillRect(right, 0, layout.left + layout.width - right, STRIP_PX);
    pen.globalAlpha = 1;
    pen.strokeStyle = color("accent");
    pen.lineWidth = 1.5;
    pen.strokeRect(left, 3, Math.max(right - left, 1), STRIP_PX - 4);
    pen.fillStyle = color("muted");
    pen.textAlign = "right";
    pen.fillText("whole run", layout.left - 8, STRIP_PX / 2 + 5);
  }
}
