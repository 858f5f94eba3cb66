/* The facts about what cannot be traced. Only a few are named for each reason. */
#include <stdio.h>

#include "functions/demangle.h"
#include "functions/functions.h"

enum { MOST_REASONS = 16, NAMED_FOR_A_REASON = 20, MOST_NOTES = 400 };

static struct {
    const char *text;
    unsigned named, rest;
} reasons[MOST_REASONS];

/* Only the thread that is loading a module adds one. */
static char *notes[MOST_NOTES];
static unsigned added, written;

static void add(const char *subject, const char *reason)
{
    if (added == MOST_NOTES)
        return;
    if (asprintf(&notes[added], "%s: %s", subject, reason) > 0)
        __atomic_store_n(&added, added + 1, __ATOMIC_RELEASE);
    else
        swc_out_of_memory();
}

void swf_note_untraceable(const char *symbol, const char *reason)
{
    size_t i = 0;
    while (i + 1 < MOST_REASONS && reasons[i].text && strcmp(reasons[i].text, reason) != 0)
        i++;
    reasons[i].text = reason;
    if (reasons[i].named == NAMED_FOR_A_REASON) {
        reasons[i].rest++;
        return;
    }
    reasons[i].named++;
    SW_AUTOFREE char *name = sw_demangle(symbol), *part = NULL;
    if (name && strstr(symbol, ".cold") && asprintf(&part, "%s.cold", name) < 0)
        part = NULL;
    add(part ? part : name ? name : symbol, reason);
}

void swf_note_the_rest(void)
{
    for (size_t i = 0; i < MOST_REASONS; i++) {
        char subject[32];
        snprintf(subject, sizeof subject, "%u more", reasons[i].rest);
        if (reasons[i].rest)
            add(subject, reasons[i].text);
        reasons[i].rest = 0;
    }
}

void swf_notes_write(void)
{
    unsigned next = __atomic_load_n(&written, __ATOMIC_RELAXED);
    while (next < __atomic_load_n(&added, __ATOMIC_ACQUIRE))
        if (__atomic_compare_exchange_n(&written, &next, next + 1, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
            swc_fact("untraceable", notes[next++]);
}
