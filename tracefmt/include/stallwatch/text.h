/* The text form of a trace, for tests and pattern authors. docs/scripted-traces.md gives its syntax. */
#ifndef STALLWATCH_TEXT_H
#define STALLWATCH_TEXT_H

#include <stdio.h>

#include "stallwatch/reader.h"

SW_BEGIN_DECLS

/* Writes the trace that a text file describes into an empty directory. After an error the directory holds
 * a part of it. */
SW_API struct sw_error *sw_text_import(const char *path, const char *directory);

/* Prints the events and the definitions that they use. A damaged chunk becomes a `lost` event; their number is
 * returned. It stops early if `out` fails. */
SW_API size_t sw_text_export(const struct sw_trace *trace, FILE *out);

SW_END_DECLS

#endif
