/* What C and one Lua state share. Like replay/situations.h, the build also turns it into the FFI's declarations. */
#ifndef SW_SCRIPT_DESK_H
#define SW_SCRIPT_DESK_H

#include "replay/situations.h"

enum { SW_DESK_WAITS = 256 };

struct sw_node_view {
    const char *name, *file, *paradigm, *role, *call_file;
    int32_t parent, begin_line, call_line;
};

struct sw_cell_view {
    int32_t node, location;
    double value;
};

/* The cells of a series at one node. */
struct sw_row_view {
    int32_t node, first, count; /* the index of the first */
    double sum;
};

struct sw_desk {
    struct sw_node_view node; /* set by view_node() */
    void (*view_node)(struct sw_desk *desk, int32_t node);

    /* Where the other patterns go on after one has failed. */
    void (*stop_pattern)(struct sw_desk *desk, const char *path, const char *message);
    bool (*is_stopped)(struct sw_desk *desk, const char *path);

    /* During the replay. */
    const struct sw_batch *batch;
    double **columns; /* of the batch's location, by metric, each by path; NULL until add_column() */
    int32_t paths;
    int32_t wait_count;
    struct sw_wait waits[SW_DESK_WAITS];
    double *(*add_column)(struct sw_desk *desk, int32_t metric);
    void (*take_waits)(struct sw_desk *desk);
    void (*add_to_label)(struct sw_desk *desk, int32_t metric, int32_t path, const char *label, double value);
    const char *(*file_name)(struct sw_desk *desk, int32_t file);
    const char *(*source_file)(struct sw_desk *desk, int32_t path);

    /* After it. A series is a metric's number, or for the n-th of the other lists of cells, -n. */
    struct sw_cell_view cell; /* set by view_cell(), which is false after the last */
    bool (*view_cell)(struct sw_desk *desk, int32_t series, int32_t index);
    struct sw_row_view row; /* likewise */
    bool (*view_row)(struct sw_desk *desk, int32_t series, int32_t index);
    void (*add_cell)(struct sw_desk *desk, int32_t metric, int32_t node, int32_t location, double value);
    int32_t (*add_metric)(struct sw_desk *desk, const char *id, const char *name, const char *description,
                          const char *unit, int32_t parent);
};

#endif
