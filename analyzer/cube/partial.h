/* Other viewers do not show a cube's attributes, and other tools drop them. So a partial result also says so in the
 * name of its first metric. */
#ifndef SW_CUBE_PARTIAL_H
#define SW_CUBE_PARTIAL_H

#include "cube/cube.h"

void sw_cube_mark_partial(struct sw_cube *cube);
bool sw_cube_is_marked_partial(const struct sw_cube *cube);

#endif
