/* The file always ends with a whole block, unless the process is killed in a write. The program may close or reuse any
 * descriptor, so ours are checked before each use. */
#include "core/outfile.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "block.h"
#include "core/core.h"
#include "epilogue.h"
#include "launch/allowance.h"
#include "launch/settings.h"

enum { SMALL_BUFFER = 1 << 16, LARGE_BUFFER = 1 << 22, HIGH_DESCRIPTOR = 900, ROOM_FOR_FACTS = 512 };
/* A claim is larger than needed by this part of the file, so that claims get ever rarer. */
enum { CLAIM_AHEAD = 16 };

struct file {
    char path[PATH_MAX]; /* empty until it exists */
    bool is_open, is_low;
    int descriptor;
    struct stat identity;
};

static const char *own_prefix;
static struct file trace, claims;
static uint64_t length, max_size, claimed;
static uint32_t blocks;
static char small_buffer[SMALL_BUFFER], *pending = small_buffer;
static size_t pending_size, pending_capacity = sizeof small_buffer;

void swc_outfile_start(const char *prefix, bool writes_seldom)
{
    const char *size = getenv(SW_ENV_MAX_SIZE);
    char *large = writes_seldom ? swc_pages_new(LARGE_BUFFER) : NULL;
    own_prefix = prefix;
    max_size = size ? strtoull(size, NULL, 10) : 0;
    if (large) {
        pending = large;
        pending_capacity = LARGE_BUFFER;
    }
}

static bool is_ours(const struct file *file)
{
    struct stat status;
    return file->is_open && fstat(file->descriptor, &status) == 0 && status.st_ino == file->identity.st_ino &&
           status.st_dev == file->identity.st_dev;
}

/* A high number keeps the program's own descriptors as they would be without us. A low one is closed after use. */
static int keep_open(struct file *file, int flags)
{
    if (is_ours(file))
        return 0;
    int low = swc_file_open(file->path, O_WRONLY | O_APPEND | flags);
    if (low < 0)
        return errno;
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    rlim_t first = SW_MIN(limit.rlim_cur - limit.rlim_cur / 8, HIGH_DESCRIPTOR);
    file->descriptor = (int)syscall(SYS_fcntl, low, F_DUPFD_CLOEXEC, first);
    if ((file->is_low = file->descriptor < 0))
        file->descriptor = low;
    else
        swc_file_close(low);
    file->is_open = true;
    return fstat(file->descriptor, &file->identity) == 0 ? 0 : errno;
}

static void close_files(bool only_low)
{
    struct file *const files[] = {&trace, &claims};
    for (size_t i = 0; i < SW_COUNT(files); i++) {
        if (only_low && !files[i]->is_low)
            continue;
        if (is_ours(files[i]))
            swc_file_close(files[i]->descriptor);
        files[i]->is_open = false;
    }
}

/* Host and pid do not make a name unique: containers share both, and exec keeps them. */
static bool choose_name(void)
{
    struct utsname system;
    uname(&system);
    for (char *slash; (slash = strchr(system.nodename, '/'));)
        *slash = '_';
    return snprintf(trace.path, PATH_MAX, "%s-%s-%d-%08" PRIx32 SW_PROCESS_SUFFIX, own_prefix, system.nodename,
                    (int)getpid(), (uint32_t)swc_clock_ns(CLOCK_REALTIME)) < PATH_MAX;
}

/* A host that does not share the directory gets one of its own. */
static bool make_directory(void)
{
    char *slash = strrchr(trace.path, '/');
    if (!slash)
        return false;
    *slash = '\0';
    bool made = mkdir(trace.path, 0777) == 0 || errno == EEXIST;
    *slash = '/';
    return made;
}

bool swc_outfile_exists(void) { return *trace.path; }

static int create(void)
{
    int error = choose_name() ? keep_open(&trace, O_CREAT | O_EXCL) : ENAMETOOLONG;
    if (error == ENOENT && make_directory())
        error = keep_open(&trace, O_CREAT | O_EXCL);
    if (error)
        *trace.path = '\0';
    else
        swc_warnings_pass_on();
    return error;
}

int swc_outfile_create(void)
{
    int error = create();
    close_files(true);
    return error;
}

/* It would end the program when the lock is released. */
static int without_size_signal(int error)
{
    const uint64_t signals = UINT64_C(1) << (SIGXFSZ - 1);
    if (error == EFBIG)
        syscall(SYS_rt_sigtimedwait, &signals, NULL, &(struct timespec){0}, sizeof signals);
    return error;
}

static int claim(uint64_t wanted, enum sw_purpose purpose)
{
    int error = sw_allowance_path(own_prefix, claims.path) ? keep_open(&claims, O_CREAT) : ENAMETOOLONG;
    return error ?: without_size_signal(sw_allowance_claim(claims.descriptor, max_size, purpose, wanted, &claimed));
}

/* Lowers `*size` to what may be written, and returns why if that is less. */
static int find_room(size_t *size, enum sw_purpose purpose)
{
    int error = 0;
    struct rlimit limit;
    uint64_t used = length + (purpose == SW_FOR_EVENTS ? ROOM_FOR_FACTS : 0);
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && used + *size > limit.rlim_cur) {
        *size = limit.rlim_cur - SW_MIN(limit.rlim_cur, used);
        error = EFBIG;
    }
    if (!max_size || length + *size <= claimed)
        return error;
    int failure = claim(length + *size - claimed + (purpose == SW_FOR_EVENTS ? length / CLAIM_AHEAD : 0), purpose);
    if (length + *size <= claimed)
        return error;
    *size = claimed - length;
    return failure ?: SWC_AT_MAX_SIZE;
}

/* How much of the first `size` bytes is whole blocks, or the file's header. Adds the blocks to `*count`. */
static size_t whole_part(const char *bytes, size_t size, uint32_t *count)
{
    size_t end = length ? 0 : sizeof(struct sw_file_header);
    for (struct sw_block block; end + sizeof block <= size; end += sw_block_size(&block), ++*count) {
        memcpy(&block, bytes + end, sizeof block);
        if (end + sw_block_size(&block) > size)
            break;
    }
    return end <= size ? end : 0;
}

static int append(const char *bytes, size_t size, enum sw_purpose purpose)
{
    if (!swc_process_is_own()) /* a child made by a bare clone, which runs no fork handlers */
        return 0;
    /* Without a file so far, it has recorded more than a helper would. */
    int error = swc_outfile_exists() ? keep_open(&trace, 0) : create();
    if (error)
        return error;
    int shortage = find_room(&size, purpose);
    size_t done = 0;
    for (size = whole_part(bytes, size, &(uint32_t){0}); done < size && !error;) {
        long written = syscall(SYS_write, trace.descriptor, bytes + done, size - done);
        error = written < 0 && errno != EINTR ? without_size_signal(errno) : 0;
        done += (size_t)SW_MAX(written, 0);
    }
    size_t kept = whole_part(bytes, done, &blocks);
    length += kept;
    if (kept < done)
        syscall(SYS_ftruncate, trace.descriptor, length);
    close_files(true);
    return error ?: shortage;
}

int swc_outfile_write(void)
{
    size_t size = pending_size;
    pending_size = 0;
    return size ? append(pending, size, SW_FOR_EVENTS) : 0;
}

int swc_outfile_add(void *unused, const void *bytes, size_t size)
{
    (void)unused;
    int error = pending_size + size > pending_capacity ? swc_outfile_write() : 0;
    if (error || size > pending_capacity)
        return error ?: append(bytes, size, SW_FOR_EVENTS);
    memcpy(pending + pending_size, bytes, size);
    pending_size += size;
    return 0;
}

void swc_outfile_abandon(const struct sw_def *defs, size_t count)
{
    swc_outfile_write();
    size_t skipped = blocks > 0,
           size = sw_epilogue(length, blocks, defs + skipped, count - skipped, (uint8_t *)pending);
    /* Others have used up the room for reasons, so the trace has one. */
    if (append(pending, size, SW_FOR_EPILOGUE) == SWC_AT_MAX_SIZE && !blocks)
        syscall(SYS_unlinkat, AT_FDCWD, trace.path, 0);
}

void swc_outfile_close(void) { close_files(false); }
