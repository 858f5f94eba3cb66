/* What the collector has to tell the user. It never writes to the program's standard error. */
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/core.h"
#include "core/outfile.h"
#include "launch/launch.h"
#include "launch/settings.h"

enum { WAITING_BYTES = 4096 };

static char waiting[WAITING_BYTES]; /* for the file, each ended by a NUL */
static size_t waiting_size;

/* The text gives the name, so that many processes with the same trouble leave one note. */
void swc_note(const char *text)
{
    char name[PATH_MAX];
    const char *prefix = swc_process_prefix();
    uint64_t hash = sw_launch_hash(0, text, strlen(text));
    if (*prefix && snprintf(name, sizeof name, "%s-%016" PRIx64 SW_NOTE_SUFFIX, prefix, hash) < PATH_MAX)
        syscall(SYS_symlinkat, text, AT_FDCWD, name);
}

void swc_warnings_pass_on(void)
{
    for (size_t at = 0; at < waiting_size; at += strlen(waiting + at) + 1)
        swc_note(waiting + at);
    waiting_size = 0;
}

void swc_warnings_add(const char *text)
{
    swc_output_define((struct sw_def){SW_DEF_FACT, .fact = {"warning", text}});
    size_t size = strlen(text) + 1;
    if (size <= sizeof waiting - waiting_size) {
        memcpy(waiting + waiting_size, text, size);
        waiting_size += size;
    }
    if (swc_outfile_exists())
        swc_warnings_pass_on();
}

void swc_warn(const char *text)
{
    SWC_LOCKED;
    swc_warnings_add(text);
}
