/* Makes the collector's requests for memory, files and threads fail, and nobody else's. A program that is linked to
 * this library has it between the collector and the C library.
 *
 * A point is a function and the collector's innermost frames at its call, such as "mmap collector.so+1f0 ...".
 * Without REFUSE_AT, each request adds its point to the file REFUSE_LOG. With it, request number REFUSE_NTH at that
 * point fails; with REFUSE_LASTING, so do all later requests of its kind. Only those are logged then. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#undef _FORTIFY_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <unwind.h>

enum kind { MEMORY = 1, FILES, THREADS, TIMERS };
enum { FRAMES = 4, POINT_SIZE = 256 };

#define REAL(name)                                                                                                     \
    ({                                                                                                                 \
        static void *real;                                                                                             \
        (__typeof__(&name))(real ?: (real = dlsym(RTLD_NEXT, #name)));                                                 \
    })
#define REFUSES(kind, name) (collector_at(__builtin_return_address(0)) && refuses(kind, name))

static _Atomic enum kind lasting;

static const struct link_map *collector_at(const void *address)
{
    struct dl_find_object found;
    bool is_known = _dl_find_object((void *)address, &found) == 0;
    return is_known && strstr(found.dlfo_link_map->l_name, "/lib/stallwatch/") ? found.dlfo_link_map : NULL;
}

struct point {
    char text[POINT_SIZE];
    int length, frames;
};

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *data)
{
    struct point *point = data;
    uintptr_t address = _Unwind_GetIP(context) - 1;
    const struct link_map *library = collector_at((void *)address);
    if (!library)
        return point->frames ? _URC_END_OF_STACK : _URC_NO_REASON;
    point->length += snprintf(point->text + point->length, (size_t)(POINT_SIZE - point->length), " %s+%lx",
                              basename(library->l_name), address - library->l_addr);
    return ++point->frames < FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static void log_point(struct point *point)
{
    long descriptor = REAL(syscall)(SYS_openat, AT_FDCWD, getenv("REFUSE_LOG"), O_WRONLY | O_APPEND | O_CREAT, 0666);
    point->text[point->length] = '\n';
    REAL(syscall)(SYS_write, descriptor, point->text, (size_t)point->length + 1);
    REAL(syscall)(SYS_close, descriptor);
}

/* Sets errno if it says yes. */
static bool refuses(enum kind kind, const char *function)
{
    static _Atomic long seen;
    const char *chosen = getenv("REFUSE_AT"), *nth = getenv("REFUSE_NTH");
    bool lasts = getenv("REFUSE_LASTING");
    int error = errno;
    struct point point = {.frames = 0};
    point.length = snprintf(point.text, POINT_SIZE, "%s", function);
    _Unwind_Backtrace(add_frame, &point);
    bool fails =
        lasting == kind || (chosen && nth && strcmp(chosen, point.text) == 0 && ++seen == strtol(nth, NULL, 10));
    if (fails || !chosen)
        log_point(&point);
    errno = error;
    if (!fails)
        return false;
    lasting = lasts ? kind : 0;
    bool opens = strcmp(function, "openat") == 0 || strcmp(function, "dup") == 0;
    errno = kind == MEMORY ? ENOMEM : kind != FILES ? EAGAIN : lasts ? EDQUOT : opens ? EMFILE : ENOSPC;
    return true;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,bugprone-reserved-identifier,cert-dcl*)
void *__libc_malloc(size_t size), *__libc_calloc(size_t count, size_t size), *__libc_realloc(void *old, size_t size);
int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void), void *library);
int __cxa_at_quick_exit(void (*handler)(void *), void *library);

#define STAND_IN(result, name, parameters, kind, failure, call)                                                        \
    result name parameters { return REFUSES(kind, #name) ? (failure) : (call); }

STAND_IN(void *, malloc, (size_t size), MEMORY, NULL, __libc_malloc(size))
STAND_IN(void *, calloc, (size_t count, size_t size), MEMORY, NULL, __libc_calloc(count, size))
STAND_IN(void *, realloc, (void *old, size_t size), MEMORY, NULL, __libc_realloc(old, size))
STAND_IN(char *, strdup, (const char *text), MEMORY, NULL, REAL(strdup)(text))
STAND_IN(char *, realpath, (const char *path, char *out), MEMORY, NULL, REAL(realpath)(path, out))
STAND_IN(void *, mmap, (void *at, size_t size, int access, int flags, int file, off_t offset), MEMORY, MAP_FAILED,
         (void *)REAL(syscall)(SYS_mmap, at, size, (long)access, (long)flags, (long)file, offset))
STAND_IN(int, mprotect, (void *at, size_t size, int access), MEMORY, -1, REAL(mprotect)(at, size, access))
STAND_IN(void *, dlopen, (const char *path, int flags), MEMORY, NULL, REAL(dlopen)(path, flags))
STAND_IN(int, on_exit, (void (*handler)(int, void *), void *data), MEMORY, -1, REAL(on_exit)(handler, data))
STAND_IN(int, __cxa_at_quick_exit, (void (*handler)(void *), void *library), MEMORY, -1,
         REAL(__cxa_at_quick_exit)(handler, library))
STAND_IN(int, __register_atfork, (void (*prepare)(void), void (*parent)(void), void (*child)(void), void *library),
         MEMORY, ENOMEM, REAL(__register_atfork)(prepare, parent, child, library))
STAND_IN(int, pthread_key_create, (pthread_key_t * key, void (*destroy)(void *)), MEMORY, EAGAIN,
         REAL(pthread_key_create)(key, destroy))
STAND_IN(int, pthread_setspecific, (pthread_key_t key, const void *value), MEMORY, ENOMEM,
         REAL(pthread_setspecific)(key, value))
STAND_IN(int, mkdir, (const char *path, mode_t mode), FILES, -1, REAL(mkdir)(path, mode))

void *mremap(void *old, size_t old_size, size_t size, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    void *at = flags & MREMAP_FIXED ? va_arg(rest, void *) : NULL;
    va_end(rest);
    return REFUSES(MEMORY, "mremap") ? MAP_FAILED : REAL(mremap)(old, old_size, size, flags, at);
}

int asprintf(char **out, const char *format, ...)
{
    va_list rest;
    va_start(rest, format);
    int length = REFUSES(MEMORY, "asprintf") ? -1 : vasprintf(out, format, rest);
    va_end(rest);
    return length;
}

/* The program's threads are started through the collector too. Only the collector's own has its handle there. */
int pthread_create(pthread_t *handle, const pthread_attr_t *attributes, void *(*run)(void *), void *data)
{
    return collector_at(handle) && refuses(THREADS, "pthread_create")
               ? EAGAIN
               : REAL(pthread_create)(handle, attributes, run, data);
}

static const char *request_of(long number, long command, enum kind *kind)
{
    *kind = number == SYS_mmap ? MEMORY : number == SYS_timer_create || number == SYS_perf_event_open ? TIMERS : FILES;
    switch (number) {
    case SYS_mmap:
        return "mmap";
    case SYS_timer_create:
        return "timer_create";
    case SYS_perf_event_open:
        return "perf_event_open";
    case SYS_openat:
        return "openat";
    case SYS_write:
        return "write";
    case SYS_symlinkat:
        return "symlinkat";
    case SYS_fcntl:
        return (int)command == F_DUPFD_CLOEXEC ? "dup" : NULL;
    default:
        return NULL;
    }
}

/* A write that fails takes a part of its bytes first, as on a disk that fills. */
long syscall(long number, ...)
{
    static __thread __attribute__((tls_model("initial-exec"))) int write_error;
    long words[6];
    va_list rest;
    va_start(rest, number);
    for (int i = 0; i < 6; i++)
        words[i] = va_arg(rest, long);
    va_end(rest);
    if (number == SYS_write && write_error) {
        errno = write_error;
        write_error = 0;
        return -1;
    }
    enum kind kind;
    const char *request = request_of(number, words[1], &kind);
    if (request && REFUSES(kind, request)) {
        static _Atomic bool has_torn;
        if (number != SYS_write || words[2] < 2 || has_torn)
            return -1;
        has_torn = true;
        write_error = errno;
        words[2] /= 2;
    }
    return REAL(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name,bugprone-reserved-identifier,cert-dcl*)
