/* The limits on a trace in any form, each with the message for one that passes it. docs/limits.md explains them, and
 * block.h has those of one block. */
#ifndef SW_BOUNDS_H
#define SW_BOUNDS_H

#include <stdint.h>

#define SW_IS_THE_LIMIT ", which is the limit"

enum { SW_LONGEST_TEXT = 1 << 22 }; /* bytes of a name, a path or a command line */
#define SW_TOO_LONG "a name is longer than 4 MiB" SW_IS_THE_LIMIT

enum { SW_DEEPEST_CALLS = 1 << 21 };
#define SW_TOO_DEEP "a call path is more than 2,097,152 calls deep" SW_IS_THE_LIMIT
#define SW_TOO_MANY_OPEN "more than 2,097,152 calls are open" SW_IS_THE_LIMIT

enum { SW_MOST_RANKS = 1 << 24 };
#define SW_TOO_MANY_RANKS "the trace has more than 16,777,216 ranks" SW_IS_THE_LIMIT
#define SW_TOO_LARGE_GROUP "a group has more than 16,777,216 ranks" SW_IS_THE_LIMIT

/* On a process's clock. Twice as many nanoseconds still fit a signed number. */
#define SW_LATEST_SECOND UINT64_C(4500000000)
#define SW_TOO_LATE "a time is later than 4,500,000,000 seconds" SW_IS_THE_LIMIT

enum { SW_MOST_TEXT_THREADS = 1 << 20, SW_DEEPEST_TEXT_COMMS = 1000 };

/* How much memory files of this size may ask for, since a few bytes can stand for many. It holds for cubes too. */
static inline uint64_t sw_allowance(uint64_t file_bytes) { return (UINT64_C(64) << 20) + 1024 * file_bytes; }
#define SW_UNPACKS_TOO_FAR "unpacks to more than 64 MiB and 1024 times its size" SW_IS_THE_LIMIT
#define SW_TOO_MUCH "the trace " SW_UNPACKS_TOO_FAR

/* What the readers take for each rank of a world or a group, about. */
enum { SW_BYTES_PER_RANK = 16 };

#endif
