/* Makes a trace complete without its binaries. */
#ifndef SW_SYMBOLS_RESOLVE_H
#define SW_SYMBOLS_RESOLVE_H

#include "stallwatch/reader.h"

/* Looks up every address that the trace has no symbol for and writes the results to `path`, a new file in the
 * trace's directory whose name ends in SW_SYMBOLS_SUFFIX. It appears whole or not at all.
 * `symbol_path` is a colon-separated list of directories, or NULL. */
struct sw_error *sw_symbols_save(const struct sw_trace *trace, const char *symbol_path, const char *path);

#endif
