/* Lays the report out. Its sentences come from the patterns. */
#include "report/json.h"
#include "report/report.h"
#include "report/sections.h"
#include "report/words.h"

enum { FINDINGS_SHOWN = 3 };

static void print_breakdown(const struct sw_page *page, const json_t *report)
{
    size_t index;
    const json_t *part;
    SW_AUTOFREE char *text = sw_strdup("");
    json_array_foreach (json_object_get(report, "breakdown"), index, part)
        sw_words_append(&text, "%s%.1f %% %s", index ? ", " : "", 100 * sw_json_get_number(part, "share"),
                        sw_json_get_text(part, "name"));
    sw_page_line(page, "Time: ", text);
}

static void print_hang(const struct sw_page *page, const json_t *hang)
{
    size_t index;
    const json_t *line;
    if (!hang)
        return;
    fputs(page->is_markdown ? "" : "\n", page->out);
    sw_page_line(page, "", sw_json_get_text(hang, "headline"));
    json_array_foreach (json_object_get(hang, "lines"), index, line)
        if (page->is_markdown)
            sw_print_markdown(page->out, index ? "- " : "\n- ", json_string_value(line) ?: "", "\n");
        else
            sw_page_line(page, "   - ", json_string_value(line) ?: "");
    sw_page_line(page, "   Try: ", sw_json_get_text(hang, "advice"));
    fputs(page->is_markdown ? "" : "\n", page->out);
}

static void print_custom_metrics(const struct sw_page *page, const json_t *report)
{
    size_t index;
    const json_t *metric;
    SW_AUTOFREE char *text = sw_strdup("");
    json_array_foreach (json_object_get(report, "metrics"), index, metric) {
        SW_AUTOFREE char *value = sw_words_value(sw_json_get_number(metric, "value"), sw_json_get_text(metric, "unit"));
        sw_words_append(&text, "%s%s %s", index ? "; " : "", sw_json_get_text(metric, "name"),
                        json_is_number(json_object_get(metric, "value")) ? value : "has no value");
    }
    sw_page_line(page, "Your metrics: ", text);
}

/* The same advice once is enough. */
static const char *new_advice(const json_t *findings, size_t index)
{
    const char *advice = sw_json_get_text(json_array_get(findings, index), "advice");
    for (size_t i = 0; i < index; i++)
        if (strcmp(advice, sw_json_get_text(json_array_get(findings, i), "advice")) == 0)
            return "";
    return advice;
}

static void print_finding(const struct sw_page *page, const json_t *findings, size_t index)
{
    const json_t *finding = json_array_get(findings, index);
    SW_AUTOFREE char *lead = sw_format("%s%zu. ", page->is_markdown ? "### " : "", index + 1);
    SW_AUTOFREE char *callpath = sw_words_callpath(finding);
    SW_AUTOFREE char *title = sw_format("%s, %.1f %% (%s)", sw_json_get_text(finding, "title"),
                                        100 * sw_json_get_number(finding, "share"), sw_json_get_text(finding, "id"));
    fputs(page->is_markdown ? "" : "\n", page->out);
    sw_page_line(page, lead, title);
    sw_page_line(page, "   ", sw_json_get_text(finding, "text"));
    if (page->is_markdown) {
        fputc('\n', page->out);
        sw_print_markdown(page->out, "- Path: ", callpath, "\n");
        sw_print_markdown(page->out, "- Try: ", sw_json_get_text(finding, "advice"), "\n");
    } else {
        sw_page_line(page, "   Path: ", callpath);
        sw_page_line(page, "   Try:  ", new_advice(findings, index));
    }
}

static void print_findings(const struct sw_page *page, const json_t *report)
{
    const json_t *findings = json_object_get(report, "findings");
    size_t count = json_array_size(findings), shown = page->is_markdown ? count : SW_MIN(count, FINDINGS_SHOWN);
    if (page->is_markdown) {
        sw_print_markdown(page->out, "\n**", sw_json_get_text(report, "verdict"), "**\n");
    } else {
        fputc('\n', page->out);
        sw_page_line(page, "", sw_json_get_text(report, "verdict"));
    }
    for (size_t i = 0; i < shown; i++)
        print_finding(page, findings, i);
    if (count > shown)
        fprintf(page->out, "\n%zu smaller %s listed with --format markdown or json.\n", count - shown,
                count - shown == 1 ? "finding is" : "findings are");
}

static void print_machine(const struct sw_page *page, const json_t *report)
{
    size_t index;
    const json_t *fact;
    json_array_foreach (json_object_get(report, "machine"), index, fact) {
        SW_AUTOFREE char *title = sw_format("%s (%s)", sw_json_get_text(fact, "title"), sw_json_get_text(fact, "id"));
        if (index == 0)
            sw_page_heading(page, "The machine's part");
        sw_page_line(page, page->is_markdown ? "#### " : "-  ", title);
        sw_page_line(page, "   ", sw_json_get_text(fact, "text"));
        sw_page_line(page, page->is_markdown ? "- Try: " : "   Try:  ", sw_json_get_text(fact, "advice"));
    }
}

static void print_notes(const struct sw_page *page, const json_t *report)
{
    size_t index;
    const json_t *note;
    json_array_foreach (json_object_get(report, "notes"), index, note) {
        if (page->is_markdown) {
            sw_print_markdown(page->out, index ? "- " : "\n### Notes\n\n- ", json_string_value(note) ?: "", "\n");
        } else {
            fputs(index ? "" : "\n", page->out);
            sw_page_line(page, "Note: ", json_string_value(note) ?: "");
        }
    }
}

static void print(const json_t *report, enum sw_format format, bool in_full, FILE *out)
{
    if (format == SW_FORMAT_JSON) {
        sw_print_json(out, report);
        return;
    }
    struct sw_page page = {out, format == SW_FORMAT_MARKDOWN};
    sw_page_title(&page, sw_json_get_text(report, "headline"));
    if (sw_report_is_partial(report))
        sw_page_line(&page, page.is_markdown ? "**Partial result:** " : "Partial result: ",
                     "a part of the trace is missing, and so are its times and waits.");
    print_hang(&page, json_object_get(report, "hang"));
    print_breakdown(&page, report);
    sw_print_efficiency(&page, report);
    print_custom_metrics(&page, report);
    print_findings(&page, report);
    print_machine(&page, report);
    sw_print_difference(&page, report);
    sw_print_hotspots(&page, report, in_full);
    print_notes(&page, report);
}

void sw_report_print(const json_t *report, enum sw_format format, FILE *out) { print(report, format, false, out); }

void sw_report_print_full(const json_t *report, enum sw_format format, FILE *out) { print(report, format, true, out); }
