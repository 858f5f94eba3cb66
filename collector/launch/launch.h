/* What a process can learn about its launch without a message to anyone. */
#ifndef SW_LAUNCH_LAUNCH_H
#define SW_LAUNCH_LAUNCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { SW_LAUNCH_ID_SIZE = 384 };

/* Writes a text that is equal for exactly the processes which one launcher started as one world.
 * False if no known launcher started this process. */
bool sw_launch_id(char id[SW_LAUNCH_ID_SIZE]);

/* How many processes the launcher started, in all and on this host; 0 if it does not say. */
unsigned sw_launch_size(void);
unsigned sw_launch_local_size(void);

/* Whether it says that this process is its rank 0. */
bool sw_launch_is_first(void);

/* The length of that part of a prefix of trace files in which all processes of a launch agree. */
size_t sw_launch_stem(const char *prefix);

/* Whether a program of this name only starts others: a shell, a launcher or its daemon. */
bool sw_launch_is_launcher(const char *name);

/* Reads the start of a process's arguments, each ended by a NUL, and returns their length. */
size_t sw_launch_arguments(int pid, char *text, size_t size);

/* FNV-1a. Start with `hash` 0, or with an earlier result to go on. */
static inline uint64_t sw_launch_hash(uint64_t hash, const void *bytes, size_t size)
{
    hash = hash ? hash : 0xcbf29ce484222325;
    for (size_t i = 0; i < size; i++) {
        // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): it cannot follow words read as bytes
        hash = (hash ^ ((const uint8_t *)bytes)[i]) * 0x100000001b3;
    }
    return hash;
}

#endif
