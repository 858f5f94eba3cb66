/* Splits one line of the text form into words and converts them to numbers. The first failure is kept, and
 * from then on the line seems to be at its end, so callers need check only once. */
#ifndef SW_TEXT_SCAN_H
#define SW_TEXT_SCAN_H

#include "util/intern.h"

/* What all lines of a file share. */
struct sw_source {
    const char *path;
    struct sw_error *error;
    SW_VEC(char) word;
};

struct sw_scan {
    struct sw_source *source;
    size_t line;
    const char *at;
};

void sw_scan_fail(struct sw_scan *scan, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Skips blanks. False at the end of the line or of a clause: before a comment, a ';' or a ':'. */
bool sw_scan_more(struct sw_scan *scan);
/* Takes the character if it is the very next. */
bool sw_scan_take(struct sw_scan *scan, char character);
/* Fails unless only blanks and a comment remain. */
void sw_scan_finish(struct sw_scan *scan);
/* Reads, with quotes and escapes resolved, up to a blank, a clause's end or one of `stops`. The result lasts
 * until the next word is read. */
char *sw_scan_word(struct sw_scan *scan, const char *stops);
/* The next word, which must be there; `what` names it in the error. */
char *sw_scan_required(struct sw_scan *scan, const char *what);

/* Compares regardless of letter case, with '_' standing for a space. `keyword` may be NULL. */
bool sw_is_keyword(const char *word, const char *keyword);

/* Decimal, or hexadecimal after 0x. */
uint64_t sw_scan_number(struct sw_scan *scan, const char *what, const char *word, uint64_t most);
int64_t sw_scan_signed(struct sw_scan *scan, const char *what, const char *word, int64_t most);
/* Ticks, or a decimal number with a unit. */
uint64_t sw_scan_ticks(struct sw_scan *scan, const char *word, uint64_t ticks_per_second);

#endif
