/* The fields of each kind of definition, in the order they are stored. Writer and reader both follow it. */
#ifndef SW_DEF_FIELDS_H
#define SW_DEF_FIELDS_H

#include "bytes.h"
#include "stallwatch/defs.h"

enum sw_field_type { SW_FIELD_END, SW_FIELD_U32, SW_FIELD_I32, SW_FIELD_U64, SW_FIELD_TEXT, SW_FIELD_GROUP };

struct sw_def_layout {
    size_t size;
    struct sw_field {
        enum sw_field_type type;
        size_t offset;
    } fields[9];
};

extern const struct sw_def_layout sw_def_layouts[SW_DEF_KIND_END];

/* Appends a definition's record; `scratch` is overwritten. */
void sw_put_def(struct sw_buffer *buffer, struct sw_buffer *scratch, const struct sw_def *def);

#endif
