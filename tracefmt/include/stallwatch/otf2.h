/* OTF2 archives, in and out. docs/otf2.md says how records and events correspond. In a build without libotf2
 * both calls fail and say so. */
#ifndef STALLWATCH_OTF2_H
#define STALLWATCH_OTF2_H

#include "stallwatch/reader.h"

#define SW_OTF2_SUFFIX ".otf2"

/* Writes the trace of an archive, given by its anchor file, into an empty directory. After an error the
 * directory holds a part of it. */
SW_API struct sw_error *sw_otf2_import(const char *anchor, const char *directory);

/* Writes NAME.otf2, NAME.def and the folder NAME into a directory that has none of them. Chunks that are damaged
 * are left out and counted. */
SW_API struct sw_error *sw_otf2_export(const struct sw_trace *trace, const char *directory, const char *name,
                                       size_t *damaged_chunks);

#endif
