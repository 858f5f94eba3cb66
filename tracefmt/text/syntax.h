/* The fields of every kind of line in the text form. Parser and printer both follow these tables. */
#ifndef SW_TEXT_SYNTAX_H
#define SW_TEXT_SYNTAX_H

#include <stdbool.h>

#include "stallwatch/defs.h"
#include "stallwatch/event.h"

/* The module of frames written as name@file:line. */
#define SW_SCRIPT_MODULE "(script)"
#define SW_WORLD_LABEL "world"

enum sw_text_type {
    SW_TEXT_STRING = 1,
    SW_TEXT_NUMBER,
    SW_TEXT_SIGNED,
    SW_TEXT_ADDRESS,
    SW_TEXT_REAL,
    SW_TEXT_TICKS,
    SW_TEXT_YES_NO,
    SW_TEXT_REQUEST,
    SW_TEXT_PEER, /* a rank of the event's communicator, or any */
    SW_TEXT_ROOT, /* likewise, or none or self */
    SW_TEXT_TAG,
    SW_TEXT_OP, /* this and the next three are one of a list of words */
    SW_TEXT_PARADIGM,
    SW_TEXT_ROLE,
    SW_TEXT_COMM_KIND,
    SW_TEXT_GROUP,
    SW_TEXT_PATH,
    SW_TEXT_LABEL, /* SW_TEXT_LABEL + k: the label of a definition of kind k */
};

enum {
    SW_TEXT_REQUIRED = 1,
    SW_TEXT_BARE = 2,     /* comes first, and without its word */
    SW_TEXT_WORLD = 4,    /* the world if it is left out */
    SW_TEXT_ENVELOPE = 8, /* if all such fields of a line are left out, the envelope is unknown */
};

struct sw_text_field {
    const char *word; /* NULL after the last */
    unsigned type;
    unsigned offset, size; /* in the line's struct */
    unsigned flags;
    int initial; /* its value if it is left out */
};

enum { SW_TEXT_MOST_FIELDS = 13 };
typedef struct sw_text_field sw_text_fields[SW_TEXT_MOST_FIELDS];

/* What a `rank` line says. */
struct sw_text_section {
    struct sw_process_def process;
    const char *thread_name;
    uint32_t thread, instance, partial;
    int64_t epoch_ns;
};

extern const sw_text_fields sw_text_events[SW_KIND_END]; /* in a struct sw_shape */
extern const sw_text_fields sw_text_section_fields;      /* in a struct sw_text_section */
/* In the definition's own struct. The first field's default is the label. Kinds that have no line have no word. */
extern const struct sw_text_def {
    const char *word;
    sw_text_fields fields;
} sw_text_defs[SW_DEF_KIND_END];

/* What holds unless a line says otherwise. A communicator still lacks its groups and number. */
extern const struct sw_text_section sw_text_default_section;
struct sw_def sw_text_implied(enum sw_def_kind kind, const char *label);

/* For all types but strings. Signed fields are sign-extended. */
uint64_t sw_text_get(const struct sw_text_field *field, const void *record);
void sw_text_set(const struct sw_text_field *field, void *record, uint64_t value);
const char *sw_text_get_string(const struct sw_text_field *field, const void *record);

/* The word for a value of that type, or NULL. Words stand for values from SW_TEXT_FIRST_WORD to SW_TEXT_LAST_WORD. */
const char *sw_text_word(unsigned type, unsigned event_kind, int64_t value);
enum { SW_TEXT_FIRST_WORD = SW_ROOT_SELF, SW_TEXT_LAST_WORD = 63 };

#endif
