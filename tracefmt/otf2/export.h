/* Writes a trace as an OTF2 archive. In a build without libotf2 the call fails and says so. */
#ifndef SW_OTF2_EXPORT_H
#define SW_OTF2_EXPORT_H

#include "stallwatch/otf2.h"

/* Names the frames of call paths. */
struct sw_frame_namer {
    /* The region that a path ends in, and then the functions up to the region before it; for a sample only those
     * functions. They must last until the next call. Returns how many there are. */
    size_t (*regions)(void *context, size_t process, uint32_t path, const struct sw_region_def **out);
    void *context;
};

/* Writes NAME.otf2, NAME.def and the folder NAME into a directory that has none of them. Chunks that are damaged
 * are left out and counted. */
struct sw_error *sw_otf2_export(const struct sw_trace *trace, struct sw_frame_namer namer, const char *directory,
                                const char *name, size_t *damaged_chunks);

#endif
