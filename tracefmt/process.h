/* One file of a trace, as the reader holds it. */
#ifndef SW_PROCESS_H
#define SW_PROCESS_H

#include "block.h"
#include "bounds.h"
#include "bytes.h"
#include "stallwatch/reader.h"
#include "util/intern.h"

/* What the processes of a trace have in common is stored once. */
struct sw_shared {
    struct sw_intern strings, group_codes;
    SW_VEC(struct sw_group_def) groups; /* by group code */
    struct sw_decoder *decoder;
    struct sw_intern jobs;
    SW_VEC(uint32_t) job_sizes;
    uint64_t ranks;             /* of all jobs */
    uint64_t file_bytes, spent; /* of sw_allowance() */
    const char *excess;         /* the limit that the trace has passed, or NULL */
};

/* Both return false once a limit is passed. */
static inline bool sw_shared_refuse(struct sw_shared *shared, const char *excess)
{
    shared->excess = shared->excess ?: excess;
    return !shared->excess;
}

static inline bool sw_shared_spend(struct sw_shared *shared, uint64_t bytes)
{
    shared->spent += bytes;
    bool within = shared->spent <= sw_allowance(shared->file_bytes);
    return sw_shared_refuse(shared, within ? NULL : SW_TOO_MUCH);
}

struct sw_def_table {
    SW_VEC(char) items; /* by id, each as large as its kind's layout says */
    SW_VEC(bool) known;
};

struct sw_outcome {
    uint64_t time;
    uint64_t offset; /* of its chunk */
    uint32_t request : 24, kind : 8;
    uint32_t scope;
    int32_t peer, tag;
};

struct sw_thread_index {
    struct sw_thread thread;
    SW_VEC(struct sw_chunk_info) chunks;
    uint32_t losses_seen;
    uint32_t largest_state; /* in bytes, of what a chunk holds beside its columns */
    bool communicates;
};

/* How far a file has been indexed. */
struct sw_index {
    uint64_t end;     /* of the last intact block; 0 before the file's header */
    uint64_t doubted; /* where a scan last stopped at damage that may yet be filled in */
    uint32_t sequence, losses;
    bool closed;    /* the last block is an end block */
    bool has_usage; /* some block has readings of resource use */
    struct sw_intern thread_ids;
    SW_VEC(struct sw_thread_index) threads;
};

struct sw_process {
    struct sw_process_info info;
    size_t serial; /* unique among all processes ever opened, so that a decoder can tell whose file it holds */
    struct sw_def_table defs[SW_DEF_KIND_END];
    SW_VEC(struct sw_thread) threads;
    SW_VEC(struct sw_outcome) outcomes; /* by request, time and offset */
    SW_VEC(uint64_t) loss_times;        /* when recording resumes after missing blocks */
    struct sw_index index;
    uint32_t reader;                /* see sketch.h */
    uint64_t first_time, heartbeat; /* of its first thread's first event, and of the last heartbeat; or 0 */
    uint64_t unsure_from;           /* of a growing file: from this tick on, some threads may lack events; or 0 */
    int64_t modified_s;             /* the file's time, from 1970 */
};

/* Reads the definitions and builds the index. The caller releases the process even after an error. */
struct sw_error *sw_process_load(struct sw_process *process, const char *path, struct sw_shared *shared);
/* Goes on where the last scan ended. An error if the file is gone or has become shorter. */
struct sw_error *sw_process_extend(struct sw_process *process, struct sw_shared *shared);
void sw_process_release(struct sw_process *process);

/* Adds the records of a definitions block. False if it is malformed, or passes a limit. */
bool sw_process_add_defs(struct sw_process *process, struct sw_cursor *records, struct sw_shared *shared);

/* Whether no call path is deeper than the limit. */
bool sw_process_is_shallow(const struct sw_process *process);

/* Checks and decompresses the payload of the block in `bytes`. The result lasts until the decoder's next use. */
bool sw_decoder_inflate(struct sw_decoder *decoder, const struct sw_block *block, const uint8_t *bytes,
                        struct sw_cursor *out);

/* The entry behind sw_process_outcome(), or NULL. */
const struct sw_outcome *sw_find_outcome(const struct sw_process *process, const struct sw_chunk_info *chunk,
                                         uint32_t request, uint64_t time);

/* Reads exactly that much; errno is 0 if the file ends before. */
bool sw_read_at(int descriptor, void *bytes, size_t size, uint64_t offset);

#endif
