#include "report/wrap.h"

#include "cube/text.h"
#include "util/base.h"

enum { WIDTH = 100 };

char *sw_printable(const char *text)
{
    char *result = sw_realloc(NULL, strlen(text) + 1, 4), *out = result;
    SW_AUTOFREE char *copy = sw_strdup(text);
    for (char *rest = copy; rest;) {
        SW_AUTOFREE char *piece = sw_cube_escape(strsep(&rest, "\\"));
        out = stpcpy(stpcpy(out, piece), rest ? "\\" : "");
    }
    return result;
}

void sw_print_wrapped(FILE *out, const char *lead, const char *text)
{
    SW_AUTOFREE char *safe = sw_printable(text);
    size_t indent = strlen(lead), column = indent;
    fputs(lead, out);
    for (const char *word = safe; *(word += strspn(word, " "));) {
        size_t length = strcspn(word, " ");
        if (word[length] == ' ' && word[length + 1] == '%') /* stays with its number */
            length += 1 + strcspn(word + length + 1, " ");
        if (column > indent && column + 1 + length > WIDTH) {
            fprintf(out, "\n%*s", (int)indent, "");
            column = indent;
        }
        column += (size_t)fprintf(out, "%s%.*s", column > indent ? " " : "", (int)length, word);
        word += length;
    }
    fputc('\n', out);
}
