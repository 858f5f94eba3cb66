/* Reads a trace directory. Opening loads the definitions and builds the index; events are read a chunk at a
 * time, in any order. An open trace is immutable, so threads may share it, each with its own decoder. */
#ifndef STALLWATCH_READER_H
#define STALLWATCH_READER_H

#include <stdbool.h>

#include "stallwatch/defs.h"
#include "stallwatch/event.h"

SW_BEGIN_DECLS

struct sw_trace;
struct sw_process;
struct sw_decoder;

/* An entry of the index. */
struct sw_chunk_info {
    uint64_t offset; /* in the process's file */
    uint64_t first_time, last_time;
    uint32_t size;
    uint32_t count : 24;     /* of events; heartbeats are not listed */
    uint32_t after_loss : 1; /* blocks of the file are missing since this thread's previous chunk */
    uint32_t reserved : 7;
};

struct sw_thread {
    uint32_t id;
    const struct sw_chunk_info *chunks; /* in time order */
    size_t chunk_count;
    uint64_t event_count;
    uint64_t last_time; /* of the last event or heartbeat */
    uint64_t reserved[2];
};

/* Only the library makes these, and may add fields at the end. */
struct sw_process_info {
    const char *path; /* of its file */
    struct sw_process_def def;
    uint32_t job;                    /* numbered from 0, in the order of their start */
    const struct sw_thread *threads; /* those with events, by id */
    size_t thread_count;
    uint32_t communicating_threads; /* with messages or collectives; see sw_chunk.channels */
    int64_t epoch_ns;               /* the first clock anchor, or 0 */
    uint64_t file_size;
    uint32_t damaged_blocks; /* stretches of the file that could not be read */
    bool cancels_late;       /* some request is cancelled in another chunk than it started in */
    bool complete;           /* the process closed its file */
};

/* Damage inside a file is no error: see `complete` and `damaged_blocks`. Files that lack even a process
 * definition are listed by sw_trace_unreadable(). A directory without any readable process is an error. */
SW_API struct sw_error *sw_trace_open(const char *path, struct sw_trace **out);
SW_API void sw_trace_close(struct sw_trace *trace);

/* Ordered by job, then rank; processes without a rank come last. */
SW_API size_t sw_trace_process_count(const struct sw_trace *trace);
SW_API const struct sw_process *sw_trace_process(const struct sw_trace *trace, size_t index);
/* The path of the index-th file that was left out, or NULL after the last. */
SW_API const char *sw_trace_unreadable(const struct sw_trace *trace, size_t index);

/* The functions at an address, outermost first, from any file of the trace. Modules are the same if their
 * build IDs are, or without one, their paths. Returns how many there are. */
SW_API size_t sw_trace_symbols(const struct sw_trace *trace, const struct sw_module_def *module, uint64_t address,
                               const struct sw_symbol_def **out);

/* Opens one process's file alone, as a trace of one process. */
SW_API struct sw_error *sw_trace_open_process(const char *path, struct sw_trace **out);

SW_API const struct sw_process_info *sw_process_info(const struct sw_process *process);
/* The highest id of that kind. */
SW_API uint32_t sw_process_def_count(const struct sw_process *process, enum sw_def_kind kind);
/* The sw_region_def, sw_path_def and so on with that id; NULL if there is none or damage took it.
 * The ids inside a definition may likewise lead to NULL. */
SW_API const void *sw_process_def(const struct sw_process *process, enum sw_def_kind kind, uint32_t id);

/* The value of the last fact with that key, or "". */
SW_API const char *sw_process_fact(const struct sw_process *process, const char *key);

/* The event that ended a request which was started at `time` and is open at the chunk's end: SW_RECV (with
 * scope, peer and tag), SW_SEND_DONE, SW_COLL_END, SW_CANCELLED or SW_FREED. False if the trace does not say. */
SW_API bool sw_process_outcome(const struct sw_process *process, const struct sw_chunk_info *chunk, uint32_t request,
                               uint64_t time, struct sw_shape *out);

enum sw_channel_kind { SW_CHANNEL_SEND = 1, SW_CHANNEL_RECV, SW_CHANNEL_COLLECTIVE };

/* How many sends were started (less those seen cancelled), receives ended or collectives begun on a channel
 * in the earlier chunks of the file. That is their order in time only if one thread communicates. */
struct sw_channel {
    uint32_t kind;
    uint32_t scope;
    int32_t peer, tag; /* 0 for collectives */
    uint64_t count;
};

/* Event i is times[i] and shapes[codes[i]]. Zero it before its first use; reading again reuses its memory. */
struct sw_chunk {
    size_t count;
    const uint64_t *times;
    const uint16_t *codes;
    const struct sw_shape *shapes;
    size_t shape_count;

    /* The state before the first event. */
    const struct sw_event *stack; /* the open SW_ENTERs, outermost first */
    size_t depth;
    const struct sw_event *requests; /* the events that started the thread's open requests */
    size_t request_count;
    const struct sw_channel *channels; /* those in use in this chunk, as far as the writer kept count */
    size_t channel_count;

    void *memory; /* this and the rest are the library's */
    size_t memory_size;
    uint64_t reserved[3];
};

/* A decoder keeps up to `open_files` descriptors (at least one). */
SW_API struct sw_decoder *sw_decoder_new(unsigned open_files);
SW_API void sw_decoder_free(struct sw_decoder *decoder);
/* An error means that this chunk is lost; the others can still be read. */
SW_API struct sw_error *sw_decoder_read(struct sw_decoder *decoder, const struct sw_process *process,
                                        const struct sw_chunk_info *info, struct sw_chunk *chunk);
SW_API void sw_chunk_release(struct sw_chunk *chunk);

SW_END_DECLS

#endif
