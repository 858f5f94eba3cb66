/* The way from tracer.c to ordinary code, and the thread's memory. Like tracer.c, it keeps to general registers. */
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/system.h"
#include "functions/tracer.h"

#ifdef SWF_PATCHES
/* x86_64/trampolines.S. The stack ends where the room for the registers begins. */
uintptr_t swf_switch(uintptr_t argument, swf_task *task, char *registers);
#else
#define swf_switch(argument, task, registers) (task)(argument)
#endif

SWC_THREAD_LOCAL struct swf_thread *swf_self;
static SWC_THREAD_LOCAL bool has_ended;
static pthread_key_t key;
static bool has_key;

static size_t thread_bytes(void)
{
    return sizeof(struct swf_thread) + ((size_t)swf_settings.depth + 1) * sizeof(struct swf_level);
}

static void at_thread_exit(void *own)
{
    has_ended = true;
    swf_self = NULL;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    munmap(own, thread_bytes());
}

static uintptr_t innermost_return(const struct swc_recorder *thread)
{
    return swf_self ? swf_self->levels[thread->scope_count].returns_to : 0;
}

static void start_process(void)
{
    has_key = pthread_key_create(&key, at_thread_exit) == 0;
    swc_scope_return = innermost_return;
}

static uintptr_t start_thread(uintptr_t own)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_process);
    if (!has_key || pthread_setspecific(key, (void *)own) != 0)
        swc_out_of_memory();
    return 0;
}

static uintptr_t run(struct swf_thread *own, swf_task *task, uintptr_t argument)
{
    own->is_aside = true;
    uintptr_t result = swf_switch(argument, task, own->registers);
    own->is_aside = false;
    return result;
}

static void make_thread(void)
{
    long pages = syscall(SYS_mmap, NULL, thread_bytes(), PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    has_ended = pages == -1;
    if (has_ended) {
        swc_out_of_memory();
        return;
    }
    syscall(SYS_madvise, pages, thread_bytes(), MADV_NOHUGEPAGE);
    syscall(SYS_mprotect, pages, sizeof swf_self->guard, PROT_NONE);
    swf_self = (struct swf_thread *)pages;
    run(swf_self, start_thread, (uintptr_t)pages);
}

uintptr_t swf_aside(swf_task *task, uintptr_t argument)
{
    if (has_ended || (swf_self && swf_self->is_aside))
        return 0;
    SWC_KEEP_ERRNO;
    uint64_t all = UINT64_MAX, before = 0;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof all);
    if (!swf_self)
        make_thread();
    uintptr_t result = swf_self ? run(swf_self, task, argument) : 0;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof all);
    return result;
}
