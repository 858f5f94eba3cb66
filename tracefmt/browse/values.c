#include "browse/values.h"

#include <fnmatch.h>
#include <strings.h>

struct unit {
    const char *name;
    long double factor;
};

static const char *skip_blanks(const char *text) { return text + strspn(text, " \t"); }

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

/* A decimal number, perhaps with an exponent, and one of the units. */
static bool parse_amount(const char *text, const struct unit *units, int64_t *out)
{
    long double digits = 0, divisor = 1;
    bool any = false, fraction = false;
    for (text = skip_blanks(text); is_digit(*text) || (*text == '.' && !fraction); text++) {
        divisor *= fraction ? 10 : 1;
        fraction |= *text == '.';
        any |= *text != '.';
        digits = *text == '.' ? digits : 10 * digits + (*text - '0');
    }
    if ((*text == 'e' || *text == 'E') && is_digit(text[1 + (text[1] == '-' || text[1] == '+')])) {
        long exponent = strtol(text + 1, (char **)&text, 10);
        for (long i = 0; i < 100 && (i < exponent || -i > exponent); i++)
            *(exponent < 0 ? &divisor : &digits) *= 10;
    }
    for (text = skip_blanks(text); any && units->name; units++) {
        size_t length = strlen(units->name);
        if (strncasecmp(text, units->name, length) == 0 && !*skip_blanks(text + length)) {
            long double amount = digits * units->factor / divisor + 0.5L;
            *out = amount < 0x1p62L ? (int64_t)amount : INT64_MAX / 2;
            return true;
        }
    }
    return false;
}

struct sw_error *sw_parse_time(const char *text, int64_t whole_ns, int64_t *out)
{
    const struct unit units[] = {{"", 1e9L},
                                 {"s", 1e9L},
                                 {"ms", 1e6L},
                                 {"us", 1e3L},
                                 {"µs", 1e3L},
                                 {"ns", 1},
                                 {"min", 6e10L},
                                 {"h", 3.6e12L},
                                 {"%", (long double)whole_ns / 100},
                                 {0}};
    return parse_amount(text, units, out) ? NULL
                                          : sw_error_new("'%s' is no time; write it as 1.5s, 20ms, 5us or 10%%", text);
}

struct sw_error *sw_parse_size(const char *text, int64_t *out)
{
    static const struct unit units[] = {
        {"", 1},        {"B", 1},         {"kB", 1e3L},     {"MB", 1e6L},     {"GB", 1e9L},
        {"TB", 1e12L},  {"T", 0x1p40L},   {"TiB", 0x1p40L}, {"K", 0x1p10L},   {"M", 0x1p20L},
        {"G", 0x1p30L}, {"KiB", 0x1p10L}, {"MiB", 0x1p20L}, {"GiB", 0x1p30L}, {0}};
    return parse_amount(text, units, out) ? NULL : sw_error_new("'%s' is no size; write it as 512, 4KiB or 2MB", text);
}

static bool take_number(const char **at, int64_t *out)
{
    const char *start = skip_blanks(*at);
    char *end;
    *out = strtoll(start, &end, 10);
    *at = skip_blanks(end);
    return is_digit(*start);
}

struct sw_error *sw_parse_numbers(const char *text, sw_number_set *out)
{
    for (const char *at = text;; at++) {
        struct sw_interval interval;
        bool good = take_number(&at, &interval.first);
        interval.last = interval.first;
        if (*at == '-') {
            at++;
            good &= take_number(&at, &interval.last);
        }
        if (!good || interval.last < interval.first || (*at && *at != ','))
            return sw_error_new("'%s' is no list of numbers; write it as 0,4-7", text);
        *SW_PUSH(*out) = interval;
        if (!*at)
            return NULL;
    }
}

bool sw_set_has(const sw_number_set *set, int64_t number)
{
    SW_EACH (interval, *set)
        if (number >= interval->first && number <= interval->last)
            return true;
    return false;
}

static bool matches_before(const char *pattern, const char *name, const char *end)
{
    SW_AUTOFREE char *bare = end && end > name ? sw_format("%.*s", (int)(end - name), name) : NULL;
    return bare && fnmatch(pattern, bare, 0) == 0;
}

bool sw_name_matches(const char *pattern, const char *name)
{
    if (strcmp(pattern, name) == 0 || fnmatch(pattern, name, 0) == 0)
        return true;
    return matches_before(pattern, name, strchr(name, '(')) || matches_before(pattern, name, strstr(name, " @"));
}
