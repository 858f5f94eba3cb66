/* From a copy of registers and stack to frames. libdw reads the unwinding tables. Code that has none, such as that of a
 * just-in-time compiler, is passed by its frame pointer. */
#ifndef SW_ATTACH_UNWIND_H
#define SW_ATTACH_UNWIND_H

#include "attach/records.h"

enum { SW_MOST_FRAMES = 256 };

struct sw_stack {
    struct sw_unwound_frame {
        const struct sw_mapping *mapping; /* NULL only in the first */
        uint64_t address;                 /* of the interrupted instruction, or inside a call */
    } frames[SW_MOST_FRAMES];             /* innermost first */
    size_t count;
    bool is_cut; /* outer frames are missing */
    bool in_kernel;
};

void sw_unwind(const sw_space *space, const struct sw_stack_sample *sample, struct sw_stack *out);

#endif
