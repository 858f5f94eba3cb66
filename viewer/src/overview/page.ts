// The first tab: what the report says.
import "./style.css";
import { isEmbedded, loadJson } from "../shell/data";
import { type Child, h } from "../shell/dom";
import { plural, shorten } from "../shell/format";
import type { Page } from "../shell/types";
import { findingsCard } from "./findings";
import { counterCards, differenceCard, hangCard, hostsCard, hotspotCards, machineCard, notesCard } from "./lists";
import { loadOverview, type Report } from "./report";
import { breakdownCard, efficiencyCard } from "./time";

function heading({ headline }: Report): HTMLElement {
  const end = headline.lastIndexOf(": ");
  const [name, facts] = end < 0 ? [headline, ""] : [headline.slice(0, end), headline.slice(end + 2)];
  return h("header", {}, h("h1", {}, shorten(name, 120)), h("span", { class: "muted" }, shorten(facts)));
}

function partialAlert(subject: string, { run }: Report): Child {
  if (!run?.partial) return undefined;
  const facts = [
    run.missing_ranks && `${plural(run.missing_ranks, "rank")} missing`,
    run.unfinished_processes && `${plural(run.unfinished_processes, "process", "processes")} unfinished`,
    run.stopped_processes && `${plural(run.stopped_processes, "recording")} stopped early`,
    run.open_calls && `${plural(run.open_calls, "call")} still open at the end`,
    run.damaged_blocks && plural(run.damaged_blocks, "damaged block"),
    run.lost_events && plural(run.lost_events, "lost event"),
  ].filter(Boolean);
  return h(
    "div",
    { class: "alert", role: "note" },
    h("b", {}, `${subject} is partial`),
    facts.length > 0 && `: ${facts.join(", ")}`,
    ". Its figures may be too low.",
  );
}

const open: Page["open"] = async (root, context) => {
  const { report, baseline, change } = await loadOverview();
  const sources = isEmbedded("sources") ? await loadJson<string[]>("sources") : [];
  const leftOut = context.manifest.left_out ?? [];
  const side = [
    machineCard(report),
    ...hotspotCards(context, report),
    ...counterCards(report),
    hostsCard(report),
    notesCard("left-out", "Left out of this file", leftOut),
    sources.length > 0 &&
      h(
        "details",
        { class: "muted", id: "sources" },
        h("summary", {}, `This file holds code from ${plural(sources.length, "source file")}`),
        ...sources.map((path) => h("div", {}, shorten(path))),
      ),
  ];
  const main = [!report.difference && findingsCard(context, report), notesCard("notes", "Notes", report.notes)];
  root.append(
    h(
      "div",
      { class: "sheet" },
      heading(report),
      hangCard(context, report),
      partialAlert("This run", report),
      baseline && partialAlert("The baseline", baseline),
      h(
        "div",
        { class: "pair" },
        efficiencyCard(report.efficiency, baseline && (baseline.efficiency ?? {})),
        breakdownCard(report, baseline),
      ),
      differenceCard(context, change ?? report),
      h("div", { class: "columns" }, h("div", {}, ...main), h("div", {}, ...side)),
    ),
  );
  return { show: () => undefined };
};

export default {
  id: "overview",
  title: "Overview",
  order: 10,
  isAvailable: (manifest) => manifest.features.includes("cube"),
  open,
} as Page;
