#include "launch/allowance.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "launch/launch.h"
#include "launch/settings.h"
#include "util/base.h"

enum { SMALLEST_UNIT = 256, MOST_UNITS = 1 << 20, UNITS_A_WRITE = 4096, LOCK_TRIES = 100, LOCK_PAUSE_NS = 500000 };

bool sw_allowance_path(const char *prefix, char path[PATH_MAX])
{
    return snprintf(path, PATH_MAX, "%.*s" SW_CLAIM_SUFFIX, (int)sw_launch_stem(prefix), prefix) < PATH_MAX;
}

/* Appending alone keeps claims apart, except on NFS. A holder may have been stopped, so nobody waits long. */
static void set_lock(int descriptor, short type)
{
    struct flock all = {.l_type = type, .l_whence = SEEK_SET};
    for (int tries = 0; tries < LOCK_TRIES && syscall(SYS_fcntl, descriptor, F_OFD_SETLK, &all) != 0 && errno == EAGAIN;
         tries++)
        syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &(struct timespec){.tv_nsec = LOCK_PAUSE_NS}, NULL);
}

/* Those of the appended bytes that lie before `limit` are the caller's. */
static int take_units(int descriptor, uint64_t limit, uint64_t wanted, uint64_t *taken)
{
    static char marks[UNITS_A_WRITE];
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return errno;
    for (uint64_t end = (uint64_t)status.st_size; *taken < wanted && end < limit;) {
        uint64_t count = SW_MIN(SW_MIN(wanted - *taken, limit - end), sizeof marks);
        long written = syscall(SYS_write, descriptor, marks, count);
        long position = written < 0 ? -1 : syscall(SYS_lseek, descriptor, 0L, SEEK_CUR);
        if (position < 0)
            return errno;
        end = (uint64_t)position;
        *taken += SW_MIN(end, limit) - SW_MIN(end - (uint64_t)written, limit);
    }
    return 0;
}

int sw_allowance_claim(int descriptor, uint64_t cap, enum sw_purpose purpose, uint64_t wanted, uint64_t *claimed)
{
    uint64_t unit = SW_MAX(cap / MOST_UNITS, SMALLEST_UNIT), units = cap / (unit + 1), taken = 0;
    set_lock(descriptor, F_WRLCK);
    int error = take_units(descriptor, units - units / 32 * purpose, (wanted + unit - 1) / unit, &taken);
    set_lock(descriptor, F_UNLCK);
    *claimed += taken * unit;
    return error;
}
