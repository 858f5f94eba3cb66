/* All that the collector knows about a processor. The portable path (-DSW_PORTABLE, or any processor but
 * x86-64) reads the time through the C library and unwinds the stack at every call. */
#ifndef SW_CORE_ARCH_H
#define SW_CORE_ARCH_H

#include <stdint.h>

#if defined(__x86_64__) && !defined(SW_PORTABLE)

/* The kernel's name for the counter. If it keeps time by it, the counter is steady and equal on all cores. */
#define SWC_COUNTER_NAME "tsc"
static inline uint64_t swc_read_counter(void) { return __builtin_ia32_rdtsc(); }

/* A call pushes its return address, and a function with a frame pointer then pushes its caller's. */
enum { SWC_KNOWN_FRAMES = 1, SWC_FRAME_REGISTER = 6, SWC_SAVED_REGISTERS = 6 };

#else

#define SWC_COUNTER_NAME ""
static inline uint64_t swc_read_counter(void) { return 0; }
enum { SWC_KNOWN_FRAMES = 0, SWC_FRAME_REGISTER = 0, SWC_SAVED_REGISTERS = 0 };

#endif

#endif
