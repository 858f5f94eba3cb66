/* The state of reading one cube file. xml_read.c parses, definitions.c builds the dimensions from what it finds,
 * cubex_read.c has the archive, and read.c drives them. */
#ifndef SW_CUBE_LOADER_H
#define SW_CUBE_LOADER_H

#include <zlib.h>

#include "cube/file.h"
#include "util/map.h"

/* The limits of docs/limits.md. Sizes are after decompression. */
#define SW_CUBE_LARGEST_ELEMENT (UINT64_C(64) << 20)
#define SW_CUBE_LARGEST_DEFINITIONS (UINT64_C(1) << 30)
#define SW_CUBE_LARGEST_FILE (UINT64_C(64) << 30)
enum {
    SW_CUBE_DEEPEST = 4000000,
    SW_CUBE_MOST_VALUES = 1000000000,
    SW_CUBE_MOST_METRICS = 1 << 16,
    SW_CUBE_MOST_ATTRS = 10000,
    SW_CUBE_MOST_XML_ATTRIBUTES = 1000, /* of one element */
};

enum sw_element_kind {
    SW_ELEMENT_METRIC,
    SW_ELEMENT_REGION,
    SW_ELEMENT_CNODE,
    SW_ELEMENT_HARDWARE,
    SW_ELEMENT_PROCESS,
    SW_ELEMENT_THREAD,
    SW_ELEMENT_KINDS
};

/* A definition as the file has it. Its texts are never NULL. */
struct sw_element {
    uint32_t id, parent; /* the latter is a place in the list of its kind, or for a process or thread, the one above */
    union {
        struct {
            const char *name, *descr, *uniq_name, *dtype, *uom, *val, *type, *viztype;
            const char *mod, *begin, *end, *line, *callee, *paradigm, *role, *class, *rank;
        };
        const char *texts[17];
    };
};

struct sw_loader {
    const char *path;
    struct sw_cube_read_opts opts;
    struct sw_cube *cube;
    struct sw_error *error;                               /* the first */
    SW_VEC(struct sw_element) elements[SW_ELEMENT_KINDS]; /* in document order, which for metrics is the cube's */
    struct sw_intern texts;
    uint64_t allowance, spent; /* of memory; see bounds.h */
    bool is_cube4, has_parameters, has_topologies;

    /* Set by sw_loader_define(). */
    bool is_defined;
    struct sw_map places; /* by kind and id: place in `elements` + 1 */
    uint32_t *nodes;      /* by place of the cnode */
    uint32_t *locations;  /* by column */
    bool *wanted;         /* by metric */
    size_t value_count;
};

/* Keeps the first failure, with the file's name before it. Returns false. */
bool sw_loader_fail(struct sw_loader *loader, const char *format, ...) __attribute__((format(printf, 2, 3)));
void sw_loader_warn(struct sw_loader *loader, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Counts memory that the file asks for, and fails if a file of its size may not ask for so much. */
bool sw_loader_spend(struct sw_loader *loader, uint64_t bytes);
/* Up to `size` bytes; fewer at the end, and after a failure. */
size_t sw_loader_read(struct sw_loader *loader, gzFile file, void *bytes, size_t size);
/* Adds the first `count` columns of the cnode at that place. */
void sw_loader_add_row(struct sw_loader *loader, uint32_t metric, uint32_t cnode, const double *values, size_t count);

/* Parses `head`, and then at most `size` bytes of the file. */
void sw_loader_parse(struct sw_loader *loader, const char *head, size_t head_size, gzFile file, uint64_t size);
/* Fills the cube's dimensions from `elements`. */
void sw_loader_define(struct sw_loader *loader);
/* Reads the archive in a regular file. */
void sw_loader_read_cubex(struct sw_loader *loader, int descriptor);

/* SW_NONE unless the text is a whole number from 0, with any blanks around it. */
uint32_t sw_parse_id(const char *text);

#endif
