/* The ways to end a program that run no exit handlers. The C library's exec functions do not call each other
 * by their public names, so each needs a wrapper. */
#include <stdarg.h>
#include <unistd.h>

#include "core/core.h"

SWC_NEXT(_exit)
SWC_NEXT(execve)
SWC_NEXT(execvpe)
SWC_NEXT(fexecve)

SW_API void _exit(int status)
{
    swc_process_end();
    next__exit()(status);
    __builtin_unreachable();
}

SW_API void _Exit(int status) { _exit(status); }

static int exec_failed(int result)
{
    swc_process_resume();
    return result;
}

SW_API int execve(const char *path, char *const arguments[], char *const environment[])
{
    swc_process_suspend();
    return exec_failed(next_execve()(path, arguments, environment));
}

SW_API int execvpe(const char *file, char *const arguments[], char *const environment[])
{
    swc_process_suspend();
    return exec_failed(next_execvpe()(file, arguments, environment));
}

SW_API int fexecve(int descriptor, char *const arguments[], char *const environment[])
{
    swc_process_suspend();
    return exec_failed(next_fexecve()(descriptor, arguments, environment));
}

SW_API int execv(const char *path, char *const arguments[]) { return execve(path, arguments, environ); }

SW_API int execvp(const char *file, char *const arguments[]) { return execvpe(file, arguments, environ); }

static int exec_list(__typeof__(&execve) exec, const char *file, const char *first, va_list rest, bool has_environment)
{
    size_t count = 0;
    va_list counting;
    va_copy(counting, rest);
    for (const char *word = first; word; word = va_arg(counting, const char *))
        count++;
    va_end(counting);
    char *arguments[count + 1];
    arguments[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        arguments[i] = va_arg(rest, char *);
    return exec(file, arguments, has_environment ? va_arg(rest, char **) : environ);
}

#define EXEC_LIST(name, exec, has_environment)                                                                         \
    SW_API int name(const char *file, const char *first, ...)                                                          \
    {                                                                                                                  \
        va_list rest;                                                                                                  \
        va_start(rest, first);                                                                                         \
        int result = exec_list(exec, file, first, rest, has_environment);                                              \
        va_end(rest);                                                                                                  \
        return result;                                                                                                 \
    }

EXEC_LIST(execl, execve, false)
EXEC_LIST(execle, execve, true)
EXEC_LIST(execlp, execvpe, false)
