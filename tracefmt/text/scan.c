#include "text/scan.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "bounds.h"

void sw_scan_fail(struct sw_scan *scan, const char *format, ...)
{
    char cause[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    for (char *at = cause; *at; at++)
        if ((unsigned char)*at < ' ')
            *at = '?';
    if (!scan->source->error)
        scan->source->error = sw_error_new("%s:%zu: %s", scan->source->path, scan->line, cause);
    scan->at = "";
}

static bool is_blank(char character) { return character == ' ' || (character >= '\t' && character <= '\r'); }

static bool is_digit(char character) { return character >= '0' && character <= '9'; }

/* A colon inside a word, as in a C++ name, ends nothing. */
static bool ends_clause(const char *at) { return !*at || *at == ';' || (*at == ':' && (!at[1] || is_blank(at[1]))); }

bool sw_scan_more(struct sw_scan *scan)
{
    while (is_blank(*scan->at))
        scan->at++;
    if (*scan->at == '#' || scan->source->error)
        scan->at = "";
    return !ends_clause(scan->at);
}

bool sw_scan_take(struct sw_scan *scan, char character)
{
    bool found = *scan->at == character;
    scan->at += found;
    return found;
}

void sw_scan_finish(struct sw_scan *scan)
{
    sw_scan_more(scan);
    if (*scan->at)
        sw_scan_fail(scan, "unexpected '%.*s'", (int)SW_MIN(strcspn(scan->at, "\r\n"), 40), scan->at);
}

static char unescape(struct sw_scan *scan)
{
    static const char letters[] = "\\\"nrt", meanings[] = "\\\"\n\r\t";
    const char *at = scan->at, *letter = *at ? strchr(letters, *at) : NULL;
    if (letter) {
        scan->at++;
        return meanings[letter - letters];
    }
    if (*at == 'x' && strspn(at + 1, "0123456789abcdefABCDEF") >= 2 && (at[1] != '0' || at[2] != '0')) {
        scan->at += 3;
        return (char)strtol((char[]){at[1], at[2], 0}, NULL, 16);
    }
    sw_scan_fail(scan, "unknown escape; use \\\\, \\\", \\n, \\r, \\t or \\x01 to \\xff");
    return '?';
}

char *sw_scan_word(struct sw_scan *scan, const char *stops)
{
    struct sw_source *source = scan->source;
    bool quoted = false;
    source->word.count = 0;
    while (*scan->at && (quoted || !(is_blank(*scan->at) || ends_clause(scan->at) || strchr(stops, *scan->at)))) {
        char character = *scan->at++;
        if (character == '"')
            quoted = !quoted;
        else if (character == '\\' && quoted)
            *SW_PUSH(source->word) = unescape(scan);
        else
            *SW_PUSH(source->word) = character;
    }
    if (quoted)
        sw_scan_fail(scan, "a quote is not closed");
    *SW_PUSH(source->word) = '\0';
    bool is_long = source->word.count > SW_LONGEST_TEXT + 1;
    if (is_long && source->word.at[strspn(source->word.at, "0123456789,-outside")]) /* a list of ranks may be longer */
        sw_scan_fail(scan, SW_TOO_LONG);
    return source->word.at;
}

char *sw_scan_required(struct sw_scan *scan, const char *what)
{
    if (!sw_scan_more(scan))
        sw_scan_fail(scan, "%s is missing", what);
    return sw_scan_word(scan, "");
}

bool sw_is_keyword(const char *word, const char *keyword)
{
    if (!keyword)
        return false;
    for (; *keyword; word++, keyword++) {
        int letter = *word >= 'A' && *word <= 'Z' ? *word - 'A' + 'a' : *word;
        if (letter != *keyword && !(letter == '_' && *keyword == ' '))
            return false;
    }
    return !*word;
}

uint64_t sw_scan_number(struct sw_scan *scan, const char *what, const char *word, uint64_t most)
{
    char *end;
    errno = 0;
    uint64_t number = strtoull(word, &end, word[0] == '0' && (word[1] | ' ') == 'x' ? 16 : 10);
    if (is_digit(*word) && !*end && !errno && number <= most)
        return number;
    sw_scan_fail(scan, "%s must be a whole number from 0 to %" PRIu64 ", not '%s'", what, most, word);
    return 0;
}

int64_t sw_scan_signed(struct sw_scan *scan, const char *what, const char *word, int64_t most)
{
    char *end;
    errno = 0;
    int64_t number = strtoll(word, &end, 10);
    if (end != word && !*end && !errno && number <= most && number >= -most - 1)
        return number;
    sw_scan_fail(scan, "%s cannot be '%s'", what, word);
    return 0;
}

uint64_t sw_scan_ticks(struct sw_scan *scan, const char *word, uint64_t ticks_per_second)
{
    static const struct {
        const char *name;
        uint32_t per_second;
    } units[] = {{"", 0}, {"s", 1}, {"ms", 1000}, {"us", 1000000}, {"\u00b5s", 1000000}, {"ns", 1000000000}};
    unsigned __int128 number = 0, divisor = 1;
    const char *at = word;
    for (bool fraction = false; is_digit(*at) || (*at == '.' && !fraction && is_digit(at[1])); at++) {
        if (*at == '.') {
            fraction = true;
        } else if (number <= INT64_MAX && divisor <= INT64_MAX) {
            number = number * 10 + (unsigned)(*at - '0');
            divisor *= fraction ? 10 : 1;
        }
    }
    size_t unit = 0;
    while (unit < SW_COUNT(units) && !sw_is_keyword(at, units[unit].name))
        unit++;
    if (at == word || unit == SW_COUNT(units)) {
        sw_scan_fail(scan, "'%s' is no time; write it like 250, 1.5us, 20ms or 2s", word);
        return 0;
    }
    bool too_long = number > INT64_MAX || divisor > INT64_MAX;
    if (unit) {
        number *= ticks_per_second;
        divisor *= units[unit].per_second;
    }
    if (too_long || number / divisor > INT64_MAX)
        sw_scan_fail(scan, "time '%s' has too many digits", word);
    else if (number % divisor)
        sw_scan_fail(scan, "time '%s' is no whole number of clock ticks", word);
    return (uint64_t)(number / divisor);
}
