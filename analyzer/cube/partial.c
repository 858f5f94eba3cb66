#include "cube/partial.h"

#define MARK " (partial result)"

void sw_cube_mark_partial(struct sw_cube *cube)
{
    struct sw_cube_metric *first = cube->metrics.at;
    if (!cube->metrics.count || sw_has_suffix(first->name, MARK))
        return;
    SW_AUTOFREE char *name = sw_format("%s" MARK, first->name);
    first->name = sw_intern_text(&cube->strings, name);
}

bool sw_cube_is_marked_partial(const struct sw_cube *cube)
{
    SW_EACH (metric, cube->metrics)
        if (sw_has_suffix(metric->name, MARK))
            return true;
    return false;
}
