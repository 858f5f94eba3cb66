/* Lays the report out. Its sentences come from the patterns. */
#include <strings.h>

#include "cube/text.h"
#include "report/report.h"
#include "report/wrap.h"
#include "symbols/names.h"

enum { FINDINGS_SHOWN = 3, FRAMES_SHOWN = 4 };

bool sw_format_parse(const char *name, enum sw_format *format)
{
    static const char *const names[] = {"text", "json", "markdown"};
    for (size_t i = 0; i < SW_COUNT(names); i++)
        if (strcasecmp(name, names[i]) == 0) {
            *format = (enum sw_format)i;
            return true;
        }
    return false;
}

static const char *text_of(const json_t *value) { return json_is_string(value) ? json_string_value(value) : ""; }

static const char *field(const json_t *object, const char *key) { return text_of(json_object_get(object, key)); }

static double percent(const json_t *object) { return 100 * json_number_value(json_object_get(object, "share")); }

/* Its innermost frames. */
static char *callpath_of(const json_t *finding)
{
    const json_t *names = json_object_get(finding, "callpath");
    size_t count = json_array_size(names), first = count > FRAMES_SHOWN ? count - FRAMES_SHOWN : 0;
    char *text = sw_strdup(first ? "..." : "");
    for (size_t i = first; i < count; i++) {
        SW_AUTOFREE char *before = text;
        SW_AUTOFREE char *name = sw_name_shorten(text_of(json_array_get(names, i)));
        text = sw_format("%s%s%s", before, i ? " > " : "", name);
    }
    return text;
}

static char *breakdown_of(const json_t *report)
{
    size_t index;
    const json_t *part;
    char *text = sw_strdup("");
    json_array_foreach (json_object_get(report, "breakdown"), index, part) {
        SW_AUTOFREE char *before = text;
        text = sw_format("%s%s%.1f %% %s", before, index ? ", " : "", percent(part), field(part, "name"));
    }
    return text;
}

/* The same advice once is enough. */
static const char *new_advice(const json_t *findings, size_t index)
{
    const char *advice = field(json_array_get(findings, index), "advice");
    for (size_t i = 0; i < index; i++)
        if (strcmp(advice, field(json_array_get(findings, i), "advice")) == 0)
            return "";
    return advice;
}

static void print_labelled(FILE *out, const char *lead, const char *text)
{
    if (*text)
        sw_print_wrapped(out, lead, text);
}

static void print_text(const json_t *report, FILE *out)
{
    SW_AUTOFREE char *breakdown = breakdown_of(report);
    sw_print_wrapped(out, "", field(report, "headline"));
    print_labelled(out, "Time: ", breakdown);
    fputc('\n', out);
    sw_print_wrapped(out, "", field(report, "verdict"));

    const json_t *findings = json_object_get(report, "findings"), *note;
    size_t count = json_array_size(findings), index;
    for (size_t i = 0; i < SW_MIN(count, FINDINGS_SHOWN); i++) {
        const json_t *finding = json_array_get(findings, i);
        SW_AUTOFREE char *lead = sw_format("%zu. ", i + 1);
        SW_AUTOFREE char *callpath = callpath_of(finding);
        SW_AUTOFREE char *title =
            sw_format("%s, %.1f %% (%s)", field(finding, "title"), percent(finding), field(finding, "id"));
        fputc('\n', out);
        sw_print_wrapped(out, lead, title);
        sw_print_wrapped(out, "   ", field(finding, "text"));
        print_labelled(out, "   Path: ", callpath);
        print_labelled(out, "   Try:  ", new_advice(findings, i));
    }
    if (count > FINDINGS_SHOWN)
        fprintf(out, "\n%zu smaller %s listed with --format markdown or json.\n", count - FINDINGS_SHOWN,
                count - FINDINGS_SHOWN == 1 ? "finding is" : "findings are");
    json_array_foreach (json_object_get(report, "notes"), index, note) {
        fputs(index ? "" : "\n", out);
        sw_print_wrapped(out, "Note: ", text_of(note));
    }
}

/* Names are users' text, so nothing in them may be read as markup. */
static void print_plain(FILE *out, const char *before, const char *text, const char *after)
{
    SW_AUTOFREE char *safe = sw_cube_escape(text);
    if (!*safe)
        return;
    fputs(before, out);
    for (const char *c = safe; *c; c++) {
        if (strchr("\\`*_[]<>&|~#$@", *c))
            fputc('\\', out);
        fputc(*c, out);
    }
    fputs(after, out);
}

static void print_markdown(const json_t *report, FILE *out)
{
    size_t index;
    const json_t *item;
    SW_AUTOFREE char *breakdown = breakdown_of(report);
    print_plain(out, "## ", field(report, "headline"), "\n");
    print_plain(out, "\nTime: ", breakdown, "\n");
    print_plain(out, "\n**", field(report, "verdict"), "**\n");
    json_array_foreach (json_object_get(report, "findings"), index, item) {
        SW_AUTOFREE char *callpath = callpath_of(item);
        fprintf(out, "\n### %zu. ", index + 1);
        print_plain(out, "", field(item, "title"), "");
        fprintf(out, ", %.1f %%", percent(item));
        print_plain(out, " (", field(item, "id"), ")");
        print_plain(out, "\n\n", field(item, "text"), "\n\n");
        print_plain(out, "- Path: ", callpath, "\n");
        print_plain(out, "- Try: ", field(item, "advice"), "\n");
    }
    json_array_foreach (json_object_get(report, "notes"), index, item)
        print_plain(out, index ? "- " : "\n### Notes\n\n- ", text_of(item), "\n");
}

void sw_report_print(const json_t *report, enum sw_format format, FILE *out)
{
    if (format == SW_FORMAT_TEXT) {
        print_text(report, out);
    } else if (format == SW_FORMAT_MARKDOWN) {
        print_markdown(report, out);
    } else {
        json_dumpf(report, out, JSON_INDENT(2) | JSON_SORT_KEYS | JSON_REAL_PRECISION(15));
        fputc('\n', out);
    }
}
