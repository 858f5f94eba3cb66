/* POSIX and stdio calls on regular files. This is a library of its own, so that only `record --io` pays for it. */
#undef _FORTIFY_SOURCE /* its inline versions of these functions would clash with ours */
#undef _FILE_OFFSET_BITS
#include <features.h>
#undef __USE_EXTERN_INLINES /* and so would that of getline */
#include <fcntl.h>
#include <stdarg.h>
#include <sys/uio.h>
#include <unistd.h>

#include "core/system.h"
#include "io/files.h"

/* What a program built with _FORTIFY_SOURCE calls instead. */
int __open_2(const char *path, int flags);
int __open64_2(const char *path, int flags);
int __openat_2(int directory, const char *path, int flags);
int __openat64_2(int directory, const char *path, int flags);
ssize_t __read_chk(int fd, void *data, size_t size, size_t room);
ssize_t __pread_chk(int fd, void *data, size_t size, off_t at, size_t room);
ssize_t __pread64_chk(int fd, void *data, size_t size, off64_t at, size_t room);
size_t __fread_chk(void *data, size_t room, size_t size, size_t count, FILE *stream);
char *__fgets_chk(char *text, size_t room, int size, FILE *stream);
int __fprintf_chk(FILE *stream, int level, const char *format, ...);
int __vfprintf_chk(FILE *stream, int level, const char *format, va_list list);

SWC_INLINE void leave(struct swc_call *call, enum sw_io op, uint32_t file, int64_t bytes)
{
    if (file)
        swc_emit(call->thread, call->exit,
                 (struct sw_shape){SW_IO, (uint16_t)op, .scope = file, .size = (uint64_t)SW_MAX(bytes, 0)});
    swc_call_end(call);
}

/* Statements that set `result`. `before` and `after` are the file, whichever is known; `bytes` may use `result`. */
#define TRACE(label, wanted, invocation, op, before, after, bytes)                                                     \
    static struct swc_region region = {label, "POSIX", SW_PARADIGM_IO, SW_ROLE_FILE_IO};                               \
    struct swc_call call;                                                                                              \
    uint32_t file = 0;                                                                                                 \
    bool traced = (wanted) && swc_call_begin(&call, &region);                                                          \
    if (traced) {                                                                                                      \
        file = (before);                                                                                               \
        swc_call_enter(&call);                                                                                         \
    }                                                                                                                  \
    __auto_type result = invocation;                                                                                   \
    if (traced) {                                                                                                      \
        call.exit = swc_now();                                                                                         \
        leave(&call, op, after, (int64_t)(bytes));                                                                     \
    }

#define TRACE_ON(label, of, invocation, op, bytes)                                                                     \
    struct stat status;                                                                                                \
    int descriptor = (of);                                                                                             \
    TRACE(label, descriptor >= 0 && swi_wants_descriptor(descriptor, &status), invocation, op,                         \
          swi_file_of(descriptor, &status), file, bytes)

#define TRACE_OPEN(label, directory, may_create, invocation, opened)                                                   \
    TRACE(label, swi_wants_path(directory, path, may_create), invocation, SW_IO_OPEN, 0,                               \
          (opened) < 0 ? file : swi_file_of(opened, NULL), 0)

#define CALL(type, name, label, parameters, arguments, of, op, bytes)                                                  \
    SWC_NEXT(name)                                                                                                     \
    SW_API type name parameters                                                                                        \
    {                                                                                                                  \
        TRACE_ON(label, of, next_##name() arguments, op, bytes)                                                        \
        return result;                                                                                                 \
    }
#define TRANSFER(name, label, op, parameters, arguments)                                                               \
    CALL(ssize_t, name, label, parameters, arguments, fd, op, result)
#define STREAM(type, name, label, op, bytes, parameters, arguments)                                                    \
    CALL(type, name, label, parameters, arguments, swi_descriptor_of(stream), op, bytes)

/* The mode is there only if the flags call for it. */
#define OPEN(name, label, parameters, directory, ...)                                                                  \
    SWC_NEXT(name)                                                                                                     \
    SW_API int name parameters                                                                                         \
    {                                                                                                                  \
        va_list rest;                                                                                                  \
        va_start(rest, flags);                                                                                         \
        mode_t mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;                  \
        va_end(rest);                                                                                                  \
        TRACE_OPEN(label, directory, (flags & O_CREAT) != 0, next_##name()(__VA_ARGS__, mode), result)                 \
        return result;                                                                                                 \
    }
#define FIXED_OPEN(type, name, label, parameters, arguments, directory, may_create, opened)                            \
    SWC_NEXT(name)                                                                                                     \
    SW_API type name parameters                                                                                        \
    {                                                                                                                  \
        TRACE_OPEN(label, directory, may_create, next_##name() arguments, opened)                                      \
        return result;                                                                                                 \
    }
/* Passes its variable arguments to the function that takes them as a list. */
#define PRINT(name, parameters, with_list, ...)                                                                        \
    SW_API int name parameters                                                                                         \
    {                                                                                                                  \
        va_list list;                                                                                                  \
        va_start(list, format);                                                                                        \
        TRACE_ON("fprintf", swi_descriptor_of(stream), next_##with_list()(__VA_ARGS__, list), SW_IO_WRITE, result)     \
        va_end(list);                                                                                                  \
        return result;                                                                                                 \
    }

/* The C library gives no count of bytes, so the stream's position is compared. `with_list` is declared here because
 * <stdio.h> has it only under another name. */
#define SCAN(name, with_list)                                                                                          \
    int with_list(FILE *stream, const char *format, va_list list);                                                     \
    SWC_NEXT(with_list)                                                                                                \
    SW_API int name(FILE *stream, const char *format, ...)                                                             \
    {                                                                                                                  \
        va_list list;                                                                                                  \
        va_start(list, format);                                                                                        \
        off64_t start = 0;                                                                                             \
        TRACE_ON("fscanf", swi_descriptor_of(stream),                                                                  \
                 (start = traced ? position(stream) : 0, next_##with_list()(stream, format, list)), SW_IO_READ,        \
                 position(stream) - start)                                                                             \
        va_end(list);                                                                                                  \
        return result;                                                                                                 \
    }

static off64_t position(FILE *stream)
{
    SWC_KEEP_ERRNO;
    return ftello64(stream);
}

#include "io/calls.def"
