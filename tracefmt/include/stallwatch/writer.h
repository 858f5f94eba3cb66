/* Writes one process's file of a trace.
 *
 * The writer runs inside traced programs, so it takes memory from mmap alone, never aborts, and is safe in a
 * signal handler. It has no lock: one thread at a time may use it. Calls return 0 or an errno value. After
 * a failure the writer stays failed, and what it wrote before remains readable. */
#ifndef STALLWATCH_WRITER_H
#define STALLWATCH_WRITER_H

#include "stallwatch/defs.h"
#include "stallwatch/event.h"

SW_BEGIN_DECLS

#define SW_PROCESS_SUFFIX ".swp" /* a process's file in a trace directory */
#define SW_SYMBOLS_SUFFIX ".sym" /* a file of modules and symbols alone */

struct sw_writer;

/* Appends all the bytes to the file; they are always whole blocks. Returns 0 or an errno value. */
typedef int sw_write_fn(void *context, const void *bytes, size_t size);

struct sw_writer_opts {    /* zeroed or NULL: defaults */
    uint32_t chunk_events; /* a chunk ends between this many events and twice as many; 4096, at most 32768 */
    int level;             /* of zstd; 1 */
    uint64_t reserved[4];
};

SW_API int sw_writer_open(sw_write_fn *write, void *context, const struct sw_writer_opts *opts, struct sw_writer **out);
/* Writes to a new file, which must not exist. */
SW_API int sw_writer_create(const char *path, const struct sw_writer_opts *opts, struct sw_writer **out);

SW_API int sw_writer_define(struct sw_writer *writer, const struct sw_def *def);

/* Adds events of one thread and writes the chunks that they fill. A time below the thread's previous one is
 * raised to it. Request ids are below 2^24, should be reused, and each is only ever started by one thread. */
SW_API int sw_writer_append(struct sw_writer *writer, uint32_t thread, const struct sw_event *events, size_t count);

/* Sets the clock anchor of later chunks: nanoseconds from 1970 at tick 0 of the process's clock. */
SW_API void sw_writer_anchor(struct sw_writer *writer, int64_t epoch_ns);

/* Writes all that is pending. If `now` is not 0, each unfinished thread then gets a heartbeat: an empty chunk at that
 * time. */
SW_API int sw_writer_flush(struct sw_writer *writer, uint64_t now);

/* Writes what the thread has pending and releases its memory. */
SW_API int sw_writer_end_thread(struct sw_writer *writer, uint32_t thread);

/* Flushes and marks the file complete. Writing may go on (after an exec that failed, say). */
SW_API int sw_writer_finish(struct sw_writer *writer);

/* Releases the writer and writes nothing. Accepts NULL. */
SW_API void sw_writer_free(struct sw_writer *writer);

SW_END_DECLS

#endif
