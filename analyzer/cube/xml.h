/* Cube 3 XML, within the fixed grammar that the Cube tools read. */
#ifndef SW_CUBE_XML_H
#define SW_CUBE_XML_H

#include <stdio.h>

#include "cube/cube.h"

/* Writes a compacted cube; `path` is for messages. A last root that is artificial, childless and without values is
 * left out. */
struct sw_error *sw_cube_write_xml(const struct sw_cube *cube, FILE *file, const char *path);

/* Checks that the whole file is a well-formed cube and gives one `attr`, which the caller frees; NULL if the
 * cube has none with that key. */
struct sw_error *sw_cube_read_attr(const char *path, const char *key, char **value);

#endif
