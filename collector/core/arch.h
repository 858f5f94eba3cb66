/* All that the collector knows about a processor. The portable path (-DSW_PORTABLE, or any processor but
 * x86-64) reads the time through the C library and unwinds the stack at every call. */
#ifndef SW_CORE_ARCH_H
#define SW_CORE_ARCH_H

#include <stdint.h>
#include <ucontext.h>

/* The program counter and stack pointer in a signal handler's context. */
#if defined(__x86_64__)
#define SWC_CONTEXT_PC(machine) (machine).gregs[REG_RIP]
#define SWC_CONTEXT_SP(machine) (machine).gregs[REG_RSP]
#elif defined(__aarch64__)
#define SWC_CONTEXT_PC(machine) (machine).pc
#define SWC_CONTEXT_SP(machine) (machine).sp
#elif defined(__powerpc64__)
#define SWC_CONTEXT_PC(machine) (machine).gp_regs[32]
#define SWC_CONTEXT_SP(machine) (machine).gp_regs[1]
#else
#define SWC_CONTEXT_PC(machine) ((void)(machine), 0)
#define SWC_CONTEXT_SP(machine) ((void)(machine), 0)
#endif
static inline uintptr_t swc_context_pc(const ucontext_t *context) { return SWC_CONTEXT_PC(context->uc_mcontext); }
static inline uintptr_t swc_context_sp(const ucontext_t *context) { return SWC_CONTEXT_SP(context->uc_mcontext); }

/* Where glibc also has the conditions of before 2003, under the same names. */
#ifdef __x86_64__
#define SWT_OLD_CONDITIONS 1
#else
#define SWT_OLD_CONDITIONS 0
#endif

#if defined(__x86_64__) && !defined(SW_PORTABLE)

/* The kernel's name for the counter. If it keeps time by it, the counter is steady and equal on all cores. */
#define SWC_COUNTER_NAME "tsc"
static inline uint64_t swc_read_counter(void) { return __builtin_ia32_rdtsc(); }
static inline void swc_relax(void) { __builtin_ia32_pause(); }

/* A call pushes its return address, and a function with a frame pointer then pushes its caller's. */
enum { SWC_KNOWN_FRAMES = 1, SWC_FRAME_REGISTER = 6, SWC_SAVED_REGISTERS = 6 };

#define SWC_SWITCHES_STACKS 1
/* Its frame pointer leads an unwinder back to the first stack. */
void swc_call_on_stack(void (*function)(void *), void *data, void *top) __attribute__((visibility("hidden")));

#else

#define SWC_COUNTER_NAME ""
static inline uint64_t swc_read_counter(void) { return 0; }
static inline void swc_relax(void) {}
enum { SWC_KNOWN_FRAMES = 0, SWC_FRAME_REGISTER = 0, SWC_SAVED_REGISTERS = 0 };
#define SWC_SWITCHES_STACKS 0

#endif

#endif
