/* Reads OTF2 archives. docs/otf2.md says how records and events correspond. In a build without libotf2 the call
 * fails and says so. */
#ifndef STALLWATCH_OTF2_H
#define STALLWATCH_OTF2_H

#include "stallwatch/reader.h"

SW_BEGIN_DECLS

#define SW_OTF2_SUFFIX ".otf2"

/* Writes the trace of an archive, given by its anchor file, into an empty directory. After an error the
 * directory holds a part of it. */
SW_API struct sw_error *sw_otf2_import(const char *anchor, const char *directory);

SW_END_DECLS

#endif
