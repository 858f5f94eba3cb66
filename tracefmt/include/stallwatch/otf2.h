/* OTF2 archives, in and out. docs/otf2.md says how records and events correspond. In a build without libotf2
 * both calls fail and say so. */
#ifndef STALLWATCH_OTF2_H
#define STALLWATCH_OTF2_H

#include "stallwatch/reader.h"

SW_BEGIN_DECLS

#define SW_OTF2_SUFFIX ".otf2"

/* Writes the trace of an archive, given by its anchor file, into an empty directory. After an error the
 * directory holds a part of it. */
SW_API struct sw_error *sw_otf2_import(const char *anchor, const char *directory);

/* Names the frames of call paths. */
struct sw_frame_namer {
    /* The region that a path ends in, and then the functions up to the region before it; for a sample only those
     * functions. They must last until the next call. Returns how many there are. */
    size_t (*regions)(void *context, size_t process, uint32_t path, const struct sw_region_def **out);
    void *context;
};

/* Writes NAME.otf2, NAME.def and the folder NAME into a directory that has none of them. Chunks that are damaged
 * are left out and counted. */
SW_API struct sw_error *sw_otf2_export(const struct sw_trace *trace, struct sw_frame_namer namer, const char *directory,
                                       const char *name, size_t *damaged_chunks);

SW_END_DECLS

#endif
