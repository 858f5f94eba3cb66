/* Which file calls are recorded, and on which file. Nothing here changes errno. */
#ifndef SW_IO_FILES_H
#define SW_IO_FILES_H

#include <stdio.h>
#include <sys/stat.h>

#include "core/collector.h"

/* Each says whether a call is to be recorded: it is on a regular file, and comes from the program itself. */
bool swi_wants_descriptor(int descriptor, struct stat *status);
bool swi_wants_path(int directory, const char *path, bool may_create);

/* -1 if the stream is NULL or has none. */
int swi_descriptor_of(FILE *stream);
/* Only inside a traced call. `status` is NULL for a descriptor that was just opened. */
uint32_t swi_file_of(int descriptor, const struct stat *status);

#endif
