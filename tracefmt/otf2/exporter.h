/* The state of an export, which writes one location at a time. */
#ifndef SW_OTF2_EXPORTER_H
#define SW_OTF2_EXPORTER_H

#include "convert/walk.h"
#include "otf2/catalog.h"
#include "stallwatch/otf2.h"

/* Stands for the program as a whole among the ids of regions. */
#define SW_OTF2_WHOLE_PROGRAM OTF2_UNDEFINED_REGION

/* The regions of a call and of the frames that lead to it, innermost first. */
struct sw_otf2_step {
    uint32_t first, count; /* in `step_regions`; no regions if the step has not been looked at */
};

struct sw_otf2_exporter {
    const struct sw_trace *trace;
    struct sw_frame_namer namer;
    struct sw_catalog catalog;
    struct sw_walk walk;
    OTF2_AttributeList *attributes;

    /* Of the process. */
    const struct sw_process *process;
    size_t process_index;
    uint64_t ticks_per_second, time_offset;
    SW_VEC(struct sw_otf2_step) steps; /* by path */
    SW_VEC(uint32_t) step_regions;
    SW_VEC(uint32_t) comms;           /* the catalog's ids, by ours */
    SW_VEC(struct sw_shape) requests; /* the collectives that they stand for, by id */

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
    bool may_begin_program;
};

/* export_calls.c. Frames found on the stack stay open from one call to the next while they are the same. */
void sw_otf2_write_enter(struct sw_otf2_exporter *out, uint64_t time, uint32_t path);
void sw_otf2_write_leave(struct sw_otf2_exporter *out, uint64_t time);
/* Leaves the frames inside the innermost open call. */
void sw_otf2_close_frames(struct sw_otf2_exporter *out);
void sw_otf2_write_polls(struct sw_otf2_exporter *out);

/* export_events.c: a visitor for sw_walk_thread(). */
bool sw_otf2_write_event(void *exporter, const struct sw_event *event);

/* Adds one of our attributes to the next record. */
void sw_otf2_attach(struct sw_otf2_exporter *out, enum sw_otf2_attribute which, uint64_t value);

static inline uint64_t sw_otf2_ticks(const struct sw_otf2_exporter *out, uint64_t ticks)
{
    uint64_t from = out->ticks_per_second, to = out->catalog.ticks_per_second;
    return from == to ? ticks : (uint64_t)((unsigned __int128)ticks * to / from);
}

#define SW_WRITE(record, ...) OTF2_EvtWriter_##record(out->writer, out->attributes, out->time, ##__VA_ARGS__)

#endif
