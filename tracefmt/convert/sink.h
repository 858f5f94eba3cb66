/* One process's file as an importer writes it: hands out ids, and reports any failure once, on close. */
#ifndef SW_CONVERT_SINK_H
#define SW_CONVERT_SINK_H

#include "stallwatch/writer.h"
#include "util/intern.h"

#define SW_FLUSH_REGION "TRACE BUFFER FLUSH"

struct sw_sink {
    struct sw_writer *writer;
    char *file;
    uint32_t counts[SW_DEF_KIND_END];
    struct sw_intern paths, groups; /* a key's number is its id less one */
};

/* Files sort by `number`. Without a directory, all output is discarded. After an error there is nothing to close. */
struct sw_error *sw_sink_open(struct sw_sink *sink, const char *directory, size_t number,
                              const struct sw_writer_opts *opts);
struct sw_error *sw_sink_close(struct sw_sink *sink, bool complete);

/* Returns the definition's id, which is the next free one if it has none. */
uint32_t sw_sink_define(struct sw_sink *sink, struct sw_def def);
/* These two give equal definitions one id. */
uint32_t sw_sink_path(struct sw_sink *sink, struct sw_path_def path);
uint32_t sw_sink_group(struct sw_sink *sink, const int32_t *ranks, size_t size);
/* The group of the ranks from 0 to size - 1. */
uint32_t sw_sink_world(struct sw_sink *sink, uint32_t size);
struct sw_group_def sw_sink_group_def(const struct sw_sink *sink, uint32_t id);

/* The number of a path in a table of paths. */
uint32_t sw_intern_path(struct sw_intern *table, struct sw_path_def path);
/* The place of a world rank in the group, or -1. */
int32_t sw_group_find(const struct sw_group_def *group, int32_t rank);
/* The region that a name alone implies: an MPI call, the buffer flush, or else a function of the program. */
struct sw_region_def sw_region_named(const char *name);

#endif
