// The form that adds a measurement or changes one. The server judges a definition, and the form shows its words.
import { loadJson, request } from "../shell/data";
import { button, h, messageOf, select } from "../shell/dom";
import { shorten } from "../shell/format";
import { setOptions } from "../shell/widgets";
import type { Measurement } from "./model";

interface Metric {
  id: string;
  name: string;
  description: string;
  parent: string | null;
}

interface Offer {
  metrics: Metric[];
  probes: string[];
  files: string[];
  hosts: string[];
}

const RESTRICTIONS = [
  ["host", "Host", "node0*"],
  ["process", "Ranks", "0,2-5"],
  ["partner", "Partner ranks", "0,2-5"],
  ["file", "File", "*.h5"],
  ["module", "Module or source file", "halo.c"],
  ["function", "Function", "solve*"],
] as const;

function labelsOf(metrics: Metric[]): [string, string][] {
  const depths = new Map<string | null, number>();
  return metrics.map(({ id, name, parent }) => {
    const depth = (depths.get(parent) ?? -1) + 1;
    depths.set(id, depth);
    return [id, "\u2003".repeat(depth) + (name === id ? id : `${shorten(name, 60)} (${id})`)];
  });
}

const field = (label: string, control: HTMLElement, kind?: string): HTMLElement =>
  h("label", { class: kind }, h("span", { class: "muted" }, label), control);

function menu(name: string, options: [string, string][]): HTMLSelectElement {
  const element = select(name, options, () => undefined);
  element.name = name;
  return element;
}

export class Editor {
  private readonly title = h("h2");
  private readonly metric = menu("metric", []);
  private readonly description = h("p", { class: "muted wide" });
  private readonly failure = h("p", { class: "warning wide", role: "alert" });
  private readonly hints = { against: h("datalist"), host: h("datalist"), file: h("datalist") };
  private readonly form = h("form");
  readonly element = h("dialog", { class: "card" }, this.form);
  private metrics: Metric[] = [];
  private edited: Measurement | undefined;

  constructor(private readonly onSaved: () => void) {
    const input = (name: string, placeholder: string): HTMLElement =>
      h("input", { name, placeholder, list: name in this.hints && `live-${name}`, autocomplete: "off" });
    for (const [name, list] of Object.entries(this.hints)) list.id = `live-${name}`;
    const shows: [string, string][] = [
      ["current", "Current value"],
      ["mean", "Mean since its start"],
      ["integral", "Integral since its start"],
    ];
    const clocks: [string, string][] = [
      ["wall", "Wall time"],
      ["cpu", "CPU time"],
    ];
    this.form.append(
      this.title,
      field("Metric", this.metric, "wide"),
      this.description,
      field("Show", menu("show", shows)),
      field("Clock", menu("clock", clocks)),
      field("Per virtual time", input("against", "step, PROBE or PROBE:N")),
      field("Name", input("name", "from its definition")),
      h("h3", { class: "wide" }, "Count only"),
      ...RESTRICTIONS.map(([name, label, example]) => field(label, input(name, `all; or such as ${example}`))),
      ...Object.values(this.hints),
      this.failure,
      h(
        "div",
        { class: "actions wide" },
        button("Cancel", () => this.element.close()),
        h("button", { type: "submit", class: "primary" }, "Save"),
      ),
    );
    this.metric.addEventListener("change", () => this.describeMetric());
    this.form.addEventListener("submit", (event) => {
      event.preventDefault();
      void this.save();
    });
  }

  private describeMetric(): void {
    this.description.textContent = this.metrics.find((each) => each.id === this.metric.value)?.description ?? "";
  }

  /** Without a measurement, it adds one. */
  async open(measurement?: Measurement): Promise<void> {
    const offer = await loadJson<Offer>("live/metrics");
    this.metrics = offer.metrics;
    this.edited = measurement;
    this.title.textContent = measurement ? "Edit the measurement" : "Add a measurement";
    this.failure.textContent = "";
    setOptions(this.metric, labelsOf(offer.metrics), offer.metrics.at(0)?.id ?? "");
    this.form.reset();
    for (const [list, names] of [
      [this.hints.against, offer.probes],
      [this.hints.host, offer.hosts],
      [this.hints.file, offer.files],
    ] as const)
      list.replaceChildren(...names.map((value) => h("option", { value })));
    for (const control of this.form.querySelectorAll<HTMLInputElement | HTMLSelectElement>("[name]"))
      control.value = measurement?.definition[control.name] ?? control.value;
    this.describeMetric();
    this.element.showModal();
  }

  private async save(): Promise<void> {
    const definition: Record<string, string> = {};
    for (const control of this.form.querySelectorAll<HTMLInputElement | HTMLSelectElement>("[name]"))
      definition[control.name] = control.value.trim();
    if (definition.clock === "wall") definition.clock = ""; // the default, which leaves cpu_time its own clock
    const before = this.edited?.definition;
    // A name that the server made begins with the metric, and would go on describing the old definition.
    if (before?.metric && definition.name === before.name && definition.name.split(",")[0] === before.metric)
      definition.name = "";
    try {
      await request(
        this.edited ? `live/measurements/${this.edited.id}` : "live/measurements",
        {},
        {
          method: this.edited ? "PUT" : "POST",
          headers: { "Content-Type": "application/json" },
          body: JSON.stringify(definition),
        },
      );
      this.element.close();
      this.onSaved();
    } catch (error) {
      this.failure.textContent = messageOf(error);
    }
  }
}
