/* One definition for each file name, whichever adapter meets it. */
#include "core/core.h"
#include "core/map.h"
#include "launch/launch.h"

enum { MOST_FILES = 16000 };

uint32_t swc_file_named(const char *name)
{
    static struct swc_map files; /* by a hash of the name */
    SWC_LOCKED;
    uint64_t key = sw_launch_hash(0, name, strlen(name));
    if (files.count >= MOST_FILES && !swc_map_get(&files, key)) {
        name = "(other files)";
        key = 0;
    }
    uint32_t file = (uint32_t)swc_map_get(&files, key);
    if (!file) {
        file = swc_output_define((struct sw_def){SW_DEF_FILE, .file = {name}});
        swc_map_set(&files, key, file);
    }
    return file;
}
