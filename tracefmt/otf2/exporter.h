/* The state of an export, which writes one location at a time. */
#ifndef SW_OTF2_EXPORTER_H
#define SW_OTF2_EXPORTER_H

#include "convert/walk.h"
#include "otf2/catalog.h"
#include "otf2/export.h"

/* Among the ids of regions, these stand for the program as a whole and for the time without recording. */
#define SW_OTF2_WHOLE_PROGRAM OTF2_UNDEFINED_REGION
#define SW_OTF2_UNRECORDED (OTF2_UNDEFINED_REGION - 1)

/* The regions of a call and of the frames that lead to it, innermost first. */
struct sw_otf2_step {
    uint32_t first, count; /* in `step_regions` */
    uint32_t context;      /* of the whole path, plus 1; 0 until it is needed */
    bool named;
};

/* A location's numbers for its events of threads, in their order. */
typedef SW_VEC(uint32_t) sw_otf2_notes;

struct sw_otf2_exporter {
    const struct sw_trace *trace;
    struct sw_frame_namer namer;
    struct sw_catalog catalog;
    struct sw_walk walk;
    OTF2_AttributeList *attributes;
    size_t location_count;            /* of the trace, where they are numbered process by process */
    SW_VEC(uint32_t) first_locations; /* by process */
    sw_otf2_notes *notes;             /* by location */

    /* Of the process. */
    const struct sw_process *process;
    size_t process_index;
    uint64_t ticks_per_second, time_offset;
    uint32_t contingent;
    SW_VEC(struct sw_otf2_step) steps; /* by path */
    SW_VEC(uint32_t) step_regions;
    SW_VEC(uint32_t) comms; /* the catalog's ids, by ours */
    struct sw_intern request_ids;
    SW_VEC(struct sw_shape) requests; /* the collectives that they stand for, by their number there */

    /* Of the location. Times are the archive's. */
    OTF2_EvtWriter *writer;
    uint64_t time;           /* of the last record */
    SW_VEC(uint32_t) open;   /* regions, outermost first */
    SW_VEC(size_t) depths;   /* for each open call, how many regions are open up to and with its own */
    SW_VEC(uint32_t) wanted; /* the regions of a path, innermost first */
    SW_VEC(uint64_t) totals; /* by the catalog's counter */
    struct sw_shape collective;
    SW_VEC(struct sw_shape) polls; /* of the run that is ending */
    uint64_t poll_begin, poll_end, matching;
    bool may_begin_program, unrecorded;
    size_t location, next_note;
    SW_VEC(uint32_t) teams;       /* that are open: their communicators */
    SW_VEC(bool) forks;           /* that are open: whether each has a record of its own */
    SW_VEC(struct sw_event) held; /* from a fork to its region, or the samples in a run of polls */
    bool polling, fork_has_team;
    bool joining;       /* it has left a parallel region, and not yet joined the team */
    bool inherits_path; /* its outermost calls continue a path that it has not entered */
};

/* export_calls.c. Frames found on the stack stay open from one call to the next while they are the same. */
void sw_otf2_write_enter(struct sw_otf2_exporter *out, uint64_t time, uint32_t path);
void sw_otf2_write_leave(struct sw_otf2_exporter *out, uint64_t time);
/* Leaves the frames inside the innermost open call. */
void sw_otf2_close_frames(struct sw_otf2_exporter *out);
/* Enters the frames that lead to a path's last region, which it returns. */
uint32_t sw_otf2_open_frames(struct sw_otf2_exporter *out, uint64_t time, uint32_t path);
void sw_otf2_write_polls(struct sw_otf2_exporter *out);
void sw_otf2_write_sample(struct sw_otf2_exporter *out, uint64_t time, const struct sw_shape *sample);
void sw_otf2_write_recording(struct sw_otf2_exporter *out, bool on);
/* The calling context of a path, below the program as a whole. */
uint32_t sw_otf2_context(struct sw_otf2_exporter *out, uint32_t path);
/* The region that a path ends in; an unknown one if it has none. */
const struct sw_region_def *sw_otf2_region_of(const struct sw_otf2_exporter *out, uint32_t path);

/* export_plan.c: makes the notes. */
void sw_otf2_plan_threads(struct sw_otf2_exporter *out);
/* export_threads.c: an event of a team, task, thread or its lock. False if no record fits. */
bool sw_otf2_write_threaded(struct sw_otf2_exporter *out, const struct sw_shape *shape);

/* export_events.c: a visitor for sw_walk_thread(). */
bool sw_otf2_write_event(void *exporter, const struct sw_event *event);
/* Writes what is held back. */
void sw_otf2_catch_up(struct sw_otf2_exporter *out);

/* Adds one of our attributes to the next record. */
void sw_otf2_attach(struct sw_otf2_exporter *out, enum sw_otf2_attribute which, uint64_t value);

static inline uint64_t sw_otf2_ticks(const struct sw_otf2_exporter *out, uint64_t ticks)
{
    uint64_t from = out->ticks_per_second, to = out->catalog.ticks_per_second;
    return from == to ? ticks : (uint64_t)((unsigned __int128)ticks * to / from);
}

#define SW_WRITE(record, ...) OTF2_EvtWriter_##record(out->writer, out->attributes, out->time, ##__VA_ARGS__)

#endif
