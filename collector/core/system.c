#include "core/system.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

struct swc_held swc_lock(void)
{
    struct swc_held held = {.error = errno};
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &held.signals);
    pthread_mutex_lock(&lock);
    return held;
}

void swc_unlock(const struct swc_held *held)
{
    pthread_mutex_unlock(&lock);
    pthread_sigmask(SIG_SETMASK, &held->signals, NULL);
    errno = held->error;
}

void swc_lock_reset(void) { pthread_mutex_init(&lock, NULL); }

void *swc_pages_new(size_t size)
{
    SWC_KEEP_ERRNO;
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return pages == MAP_FAILED ? NULL : pages;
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
