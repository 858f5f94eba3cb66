/* The little that the core asks of the system. It takes memory from mmap and does I/O by bare system calls,
 * which are safe in a signal handler, are no cancellation points, and pass no wrapper. */
#ifndef SW_CORE_SYSTEM_H
#define SW_CORE_SYSTEM_H

#include <dlfcn.h>
#include <errno.h>
#include <signal.h>

#include "util/base.h"

static inline void swc_restore_errno(const int *saved) { errno = *saved; }
/* errno is as before at the end of the scope. */
#define SWC_KEEP_ERRNO __attribute__((cleanup(swc_restore_errno), unused)) const int saved_errno_ = errno

/* A lock that passes no wrapper. Zeroed, it is free. */
struct swc_mutex {
    uint32_t state;
};

void swc_mutex_lock(struct swc_mutex *mutex);
void swc_mutex_unlock(struct swc_mutex *mutex);

struct swc_held {
    uint64_t signals; /* the mask before, as the kernel has it */
    int error;
};

struct swc_held swc_lock(void);
void swc_unlock(const struct swc_held *held);
/* Holds the process's one lock, and keeps errno, until the end of the scope. Signals are blocked meanwhile, so a
 * handler may take the lock too. */
#define SWC_LOCKED __attribute__((cleanup(swc_unlock), unused)) const struct swc_held held_ = swc_lock()
/* Takes the lock while others may still hold it shared. One of the next two must follow. */
struct swc_held swc_lock_undecided(void);
void swc_lock_exclude(void);
/* Threads share the lock to empty their own rings, and for nothing else. */
void swc_lock_share(void);
/* By the calling thread. */
bool swc_lock_is_held(void);
bool swc_lock_is_shared(void);
/* For a forked child, in which the lock's holder may not exist. */
void swc_lock_reset(void);

/* Zeroed pages; or NULL, and the recording ends. */
void *swc_pages_new(size_t size);
void swc_pages_free(void *pages, size_t size);

int swc_file_open(const char *path, int flags);
long swc_file_read(int descriptor, void *bytes, size_t size);
void swc_file_close(int descriptor);

/* The definition of a symbol that comes after that of the calling library, looked up once into `*slot`. */
static inline void *swc_next_symbol(void **slot, const char *name)
{
    void *symbol = __atomic_load_n(slot, __ATOMIC_RELAXED);
    if (SW_UNLIKELY(!symbol)) {
        SWC_KEEP_ERRNO;
        symbol = dlsym(RTLD_NEXT, name);
        __atomic_store_n(slot, symbol, __ATOMIC_RELAXED);
    }
    return symbol;
}

/* Declares next_NAME(), which gives the C library's function. It is looked up at load, because the first use
 * may be in a signal handler or a child of vfork. */
#define SWC_NEXT(name)                                                                                                 \
    static __typeof__(&name) next_##name(void)                                                                         \
    {                                                                                                                  \
        static void *slot;                                                                                             \
        return (__typeof__(&name))swc_next_symbol(&slot, #name);                                                       \
    }                                                                                                                  \
    __attribute__((constructor)) static void find_##name(void) { next_##name(); }

#endif
