/* Capstone crashes if one of its small allocations fails, so those fall back on a reserve. */
#ifndef SW_FUNCTIONS_X86_64_RESERVE_H
#define SW_FUNCTIONS_X86_64_RESERVE_H

#include <stdbool.h>

/* Call before each cs_open(). False once the reserve has been drawn on; the recording has ended then. */
bool swf_reserve_provide(void);

#endif
