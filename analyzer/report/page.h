/* Headings, paragraphs and tables, for a terminal or as Markdown. No text is ever read as markup or as an escape. */
#ifndef SW_REPORT_PAGE_H
#define SW_REPORT_PAGE_H

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

enum sw_format { SW_FORMAT_TEXT, SW_FORMAT_JSON, SW_FORMAT_MARKDOWN };

struct sw_page {
    FILE *out;
    bool is_markdown;
};

/* The page's first line. */
void sw_page_title(const struct sw_page *page, const char *text);
void sw_page_heading(const struct sw_page *page, const char *text);
/* A paragraph after `lead`, which is our own text. Prints nothing for an empty text. */
void sw_page_line(const struct sw_page *page, const char *lead, const char *text);
/* Takes over a list of lists of strings. `aligned` has 'l' or 'r' for each column; its last letter serves the rest.
 * The first row is the header, which a terminal gets only `with_header`. */
void sw_page_table(const struct sw_page *page, json_t *rows, const char *aligned, bool with_header);

/* Markdown that shows the text as it is, between our own `before` and `after`; nothing for an empty text. */
void sw_print_markdown(FILE *out, const char *before, const char *text, const char *after);
void sw_print_json(FILE *out, const json_t *value);

#endif
