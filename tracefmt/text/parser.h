/* The state of the text parser. A first pass (import.c) finds the sections of each process and the first
 * declaration of each label. The second writes one process at a time, so memory does not grow with the events. */
#ifndef SW_TEXT_PARSER_H
#define SW_TEXT_PARSER_H

#include "bounds.h"
#include "convert/sink.h"
#include "text/scan.h"
#include "text/syntax.h"

/* A declaration kept from the first pass, from after its label on. */
struct sw_text_declaration {
    const char *rest; /* NULL if the label is not declared */
    size_t line;
    bool in_section;
};

/* What a label means in the process being written. */
struct sw_text_binding {
    uint32_t id;
    bool resolving;
};

struct sw_text_thread {
    SW_VEC(uint32_t) stack;
    uint64_t time;
};

struct sw_parser {
    struct sw_source source;
    struct sw_intern strings;
    struct sw_intern labels;                         /* pairs of a kind and a string's number */
    SW_VEC(struct sw_text_declaration) declarations; /* by label */
    struct sw_intern frames;                         /* written as name@file:line; the number is the address */
    uint64_t file_bytes, all_items;                  /* see sw_parser_spend() */

    /* Of the process being written. */
    uint64_t own_items;
    struct sw_sink sink;
    struct sw_process_def process;
    SW_VEC(struct sw_text_binding) bindings; /* by label */
    SW_VEC(struct sw_comm_def) comms;        /* by id */
    SW_VEC(bool) frame_has_symbol;
    SW_VEC(struct sw_text_thread) threads;
    uint32_t thread;
    unsigned resolving; /* how many declarations are being read for the sake of another */
};

/* fields.c: reads `word=value` pairs into the record and returns a bit for each field that was given. `what` names
 * the line in errors. */
unsigned sw_parse_fields(struct sw_parser *parser, struct sw_scan *scan, const char *what,
                         const struct sw_text_field *fields, void *record);
uint32_t sw_parse_path(struct sw_parser *parser, struct sw_scan *scan);

/* declare.c */
/* Counts what a few bytes stand for: the ranks of a range or a world, or the head that each process repeats. Fails if
 * a file of this size may not ask for so much. */
bool sw_parser_spend(struct sw_parser *parser, struct sw_scan *scan, uint64_t items);
uint32_t sw_parser_label(struct sw_parser *parser, enum sw_def_kind kind, const char *label);
/* The id that the label has in this process; it is defined on first use. */
uint32_t sw_parser_resolve(struct sw_parser *parser, struct sw_scan *scan, enum sw_def_kind kind, const char *label);
/* Reads a declaration from its label on, and defines it in this process. */
void sw_parse_declaration(struct sw_parser *parser, struct sw_scan *scan, enum sw_def_kind kind);

/* events.c: reads a line that starts with a time. */
void sw_parse_events(struct sw_parser *parser, struct sw_scan *scan);

#endif
