#include "core/system.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/collector.h"

enum { FREE, HELD, AWAITED };
enum { SHARERS_AWAITED = 1 << 30, MOST_SPINS = 1500, SETUID_SIGNAL = 33 };

static struct swc_mutex lock;
static uint32_t sharers; /* threads that hold it shared; none joins them while the mutex is held */
static __thread bool shared_here __attribute__((tls_model("initial-exec")));
static __thread bool locked_here __attribute__((tls_model("initial-exec")));

/* In a program built with ThreadSanitizer, that sees our calls of memcpy but not our atomics, and must be told. */
#ifdef __SANITIZE_THREAD__
#define UNDER_SANITIZER true
#define TELL_SANITIZER(function, mutex)
#else
__attribute__((weak, visibility("default"))) void __tsan_acquire(void *address), __tsan_release(void *address);
#define UNDER_SANITIZER (__tsan_acquire != NULL)
#define TELL_SANITIZER(function, mutex) (function ? function(mutex) : (void)0)
#endif

/* A team's members flush at the same time, and going to sleep takes longer than one of them holds a lock. */
static bool spin_for(struct swc_mutex *mutex)
{
    for (int spins = 0; spins < MOST_SPINS; spins++, swc_relax()) {
        uint32_t seen = __atomic_load_n(&mutex->state, __ATOMIC_RELAXED);
        if (seen == FREE &&
            __atomic_compare_exchange_n(&mutex->state, &seen, HELD, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
            return true;
    }
    return false;
}

void swc_mutex_lock(struct swc_mutex *mutex)
{
    if (!spin_for(mutex)) {
        SWC_KEEP_ERRNO;
        while (__atomic_exchange_n(&mutex->state, AWAITED, __ATOMIC_ACQUIRE) != FREE)
            syscall(SYS_futex, &mutex->state, FUTEX_WAIT_PRIVATE, AWAITED, NULL);
    }
    TELL_SANITIZER(__tsan_acquire, mutex);
}

void swc_mutex_unlock(struct swc_mutex *mutex)
{
    TELL_SANITIZER(__tsan_release, mutex);
    if (__atomic_exchange_n(&mutex->state, FREE, __ATOMIC_RELEASE) == AWAITED)
        syscall(SYS_futex, &mutex->state, FUTEX_WAKE_PRIVATE, 1);
}

bool swc_lock_is_held(void) { return locked_here; }

bool swc_lock_is_shared(void) { return shared_here; }

void swc_lock_share(void)
{
    __atomic_add_fetch(&sharers, 1, __ATOMIC_RELAXED);
    shared_here = true;
    swc_mutex_unlock(&lock);
}

void swc_lock_exclude(void)
{
    if (__atomic_load_n(&sharers, __ATOMIC_ACQUIRE)) {
        for (uint32_t seen; (seen = __atomic_or_fetch(&sharers, SHARERS_AWAITED, __ATOMIC_ACQUIRE)) != SHARERS_AWAITED;)
            syscall(SYS_futex, &sharers, FUTEX_WAIT_PRIVATE, seen, NULL);
        __atomic_store_n(&sharers, 0, __ATOMIC_RELAXED);
    }
    TELL_SANITIZER(__tsan_acquire, &sharers);
}

/* pthread_sigmask() would let the signal through that cancels a thread asynchronously, and the lock would stay held.
 * The C library's other signal must pass: setuid() waits for it while it holds a lock of its own. */
struct swc_held swc_lock_undecided(void)
{
    struct swc_held held = {.error = errno};
    uint64_t blocked = ~(UINT64_C(1) << (SETUID_SIGNAL - 1));
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &blocked, &held.signals, sizeof blocked);
    if (UNDER_SANITIZER) /* It puts handlers off until a call that it sees, which must not be one under the lock. */
        pthread_sigmask(SIG_BLOCK, NULL, NULL);
    swc_mutex_lock(&lock);
    locked_here = true;
    return held;
}

struct swc_held swc_lock(void)
{
    struct swc_held held = swc_lock_undecided();
    swc_lock_exclude();
    return held;
}

static void unshare_lock(void)
{
    shared_here = false;
    TELL_SANITIZER(__tsan_release, &sharers);
    if (__atomic_sub_fetch(&sharers, 1, __ATOMIC_RELEASE) == SHARERS_AWAITED)
        syscall(SYS_futex, &sharers, FUTEX_WAKE_PRIVATE, 1);
}

void swc_unlock(const struct swc_held *held)
{
    locked_here = false;
    if (shared_here)
        unshare_lock();
    else
        swc_mutex_unlock(&lock);
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &held->signals, NULL, sizeof held->signals);
    errno = held->error;
}

void swc_lock_reset(void) { lock.state = sharers = FREE; }

void *swc_pages_new(size_t size)
{
    SWC_KEEP_ERRNO;
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages != MAP_FAILED)
        return pages;
    swc_out_of_memory();
    return NULL;
}

void swc_pages_free(void *pages, size_t size)
{
    if (pages)
        munmap(pages, size);
}

int swc_file_open(const char *path, int flags)
{
    return (int)syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC, 0666);
}

long swc_file_read(int descriptor, void *bytes, size_t size) { return syscall(SYS_read, descriptor, bytes, size); }

void swc_file_close(int descriptor)
{
    if (descriptor >= 0)
        syscall(SYS_close, descriptor);
}
