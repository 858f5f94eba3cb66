#include "report/page.h"

#include "report/wrap.h"
#include "util/base.h"

enum { WIDEST_COLUMN = 60 }; /* a longer cell pushes the rest of its own row aside */

void sw_print_markdown(FILE *out, const char *before, const char *text, const char *after)
{
    SW_AUTOFREE char *safe = sw_printable(text);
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

void sw_print_json(FILE *out, const json_t *value)
{
    json_dumpf(value, out, JSON_INDENT(2) | JSON_SORT_KEYS | JSON_REAL_PRECISION(15));
    fputc('\n', out);
}

void sw_page_title(const struct sw_page *page, const char *text)
{
    if (page->is_markdown)
        sw_print_markdown(page->out, "## ", text, "\n");
    else
        sw_print_wrapped(page->out, "", text);
}

void sw_page_heading(const struct sw_page *page, const char *text)
{
    if (page->is_markdown) {
        sw_print_markdown(page->out, "\n### ", text, "\n");
    } else {
        SW_AUTOFREE char *line = sw_format("%s:", text);
        fputc('\n', page->out);
        sw_print_wrapped(page->out, "", line);
    }
}

void sw_page_line(const struct sw_page *page, const char *lead, const char *text)
{
    SW_AUTOFREE char *start = sw_format("\n%s", lead + strspn(lead, " "));
    if (page->is_markdown)
        sw_print_markdown(page->out, start, text, "\n");
    else if (*text)
        sw_print_wrapped(page->out, lead, text);
}

static bool is_right(const char *aligned, size_t column) { return aligned[SW_MIN(column, strlen(aligned) - 1)] == 'r'; }

static void print_markdown_table(FILE *out, const json_t *rows, const char *aligned)
{
    size_t index, column;
    const json_t *row, *cell;
    fputc('\n', out);
    json_array_foreach (rows, index, row) {
        json_array_foreach (row, column, cell) {
            const char *text = json_string_value(cell) ?: "";
            fputs("| ", out);
            for (; *text == ' '; text++) /* indentation */
                fputs("&ensp;", out);
            sw_print_markdown(out, "", text, " ");
        }
        fputs("|\n", out);
        for (column = 0; index == 0 && column < json_array_size(row); column++)
            fputs(is_right(aligned, column) ? "|--:" : "|---", out);
        fputs(index == 0 ? "|\n" : "", out);
    }
}

static void print_text_table(FILE *out, const json_t *rows, const char *aligned, size_t first)
{
    size_t columns = json_array_size(json_array_get(rows, 0));
    SW_AUTOFREE size_t *widths = sw_calloc(columns, sizeof *widths);
    for (size_t row = first; row < json_array_size(rows); row++)
        for (size_t column = 0; column < columns; column++) {
            size_t length = json_string_length(json_array_get(json_array_get(rows, row), column));
            widths[column] = SW_MAX(widths[column], SW_MIN(length, WIDEST_COLUMN));
        }
    for (size_t row = first; row < json_array_size(rows); row++) {
        int blanks = 0; /* are held back, so that no line ends in them */
        for (size_t column = 0; column < columns; column++) {
            const char *text = json_string_value(json_array_get(json_array_get(rows, row), column));
            SW_AUTOFREE char *safe = sw_printable(text ?: "");
            int spare = (int)(widths[column] - SW_MIN(strlen(safe), widths[column]));
            blanks += 2 + (is_right(aligned, column) ? spare : 0);
            if (*safe) {
                fprintf(out, "%*s%s", blanks, "", safe);
                blanks = 0;
            }
            blanks += is_right(aligned, column) ? 0 : spare;
        }
        fputc('\n', out);
    }
}

void sw_page_table(const struct sw_page *page, json_t *rows, const char *aligned, bool with_header)
{
    if (page->is_markdown)
        print_markdown_table(page->out, rows, aligned);
    else
        print_text_table(page->out, rows, aligned, !with_header);
    json_decref(rows);
}
