/* Takes the place of this folder's other files in a build without libotf2. */
#include "otf2/export.h"

#define REMEDY "this stallwatch was built without libotf2; install libopen-trace-format2-dev and build again"

struct sw_error *sw_otf2_import(const char *anchor, const char *directory)
{
    (void)directory;
    return sw_error_new("%s: is an OTF2 archive, and " REMEDY, anchor);
}

struct sw_error *sw_otf2_export(const struct sw_trace *trace, struct sw_frame_namer namer, const char *directory,
                                const char *name, size_t *damaged_chunks)
{
    (void)trace, (void)namer, (void)directory;
    *damaged_chunks = 0;
    return sw_error_new("%s" SW_OTF2_SUFFIX ": " REMEDY, name);
}
