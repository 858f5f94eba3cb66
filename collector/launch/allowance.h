/* Shares out the bytes of --max-size among processes that send each other no messages. They append to one file, in
 * which each byte stands for a unit of the trace that someone has claimed. */
#ifndef SW_LAUNCH_ALLOWANCE_H
#define SW_LAUNCH_ALLOWANCE_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

/* Events leave room for the reason why they end, and that leaves room for the names of functions. */
enum sw_purpose { SW_FOR_NAMES, SW_FOR_EPILOGUE, SW_FOR_EVENTS };

/* The file's path, for the prefix of any of the launch's processes. False if it is too long. */
bool sw_allowance_path(const char *prefix, char path[PATH_MAX]);
/* Claims `wanted` of `cap` bytes and adds them to `*claimed`: rounded up, or fewer if no more are left. The descriptor
 * is open for appending. Returns 0 or an errno value. */
int sw_allowance_claim(int descriptor, uint64_t cap, enum sw_purpose purpose, uint64_t wanted, uint64_t *claimed);

#endif
