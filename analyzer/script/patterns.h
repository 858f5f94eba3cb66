/* The pattern files of an analysis, and the metrics that they define. */
#ifndef SW_SCRIPT_PATTERNS_H
#define SW_SCRIPT_PATTERNS_H

#include <jansson.h>

#include "cube/cube.h"
#include "script/failures.h"

struct sw_metric {
    struct sw_cube_metric def;
    bool is_sum;                         /* of its children */
    bool between_two, aside, held, idle; /* of a wait; see causes/causes.h */
    const char *part;                    /* the name of what the search for causes puts here, or NULL; */
    uint32_t part_of;                    /* of this wait, or SW_NONE */
};

/* One metric's sum over another's. It has no cells. */
struct sw_ratio {
    const char *id, *name, *description;
    const char *unit;      /* "sec", "bytes", "/s", "B/s", "s/B", "/B", or empty */
    uint32_t above, below; /* `below` is SW_NONE for the seconds that have passed */
};

struct sw_patterns {
    json_t *sources;                  /* read once, so that all workers run the same text */
    json_t *catalogue;                /* `patterns` and `metrics`, as `stallwatch patterns` shows them */
    SW_VEC(struct sw_metric) metrics; /* in the order of their tree */
    unsigned wanted;                  /* as in sw_sink */
    bool sifted;                      /* all of them can do with sifted messages; see sw_sink */
    SW_VEC(struct sw_ratio) ratios;
    struct sw_failures *failures; /* NULL unless loaded tolerantly */
    struct sw_state **spare; /* points to the state that read the catalogue, until the first conclusion takes that */
};

/* Loads the built-in folder, and then the user's files and folders. Without `causes`, the patterns that need them
 * are left out. Release the result even after an error. */
struct sw_error *sw_patterns_load(const char *built_in, char *const *paths, size_t path_count, bool causes,
                                  struct sw_patterns *patterns);
/* The same, but a user's file that fails, now or in a handler, is left out from then on and the others go on. */
struct sw_error *sw_patterns_load_tolerantly(const char *built_in, char *const *paths, size_t path_count, bool causes,
                                             struct sw_patterns *patterns);
void sw_patterns_release(struct sw_patterns *patterns);

/* Why a file was left out, beginning with its name; NULL after the last. Any thread may ask. */
const char *sw_patterns_failure(const struct sw_patterns *patterns, size_t index);
/* The same for the file that defines a metric; NULL while that runs. */
const char *sw_patterns_metric_failure(const struct sw_patterns *patterns, uint32_t metric);

#endif
