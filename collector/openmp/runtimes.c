/* Finds the runtime that the loader would have bound a library to: the one in the global scope if that was there
 * first, and else the one that the library asks for. */
#include <stdio.h>
#include <unistd.h>

#include "core/libraries.h"
#include "core/stack.h"
#include "openmp/gomp.h"

enum { RECENT_LIBRARIES = 4, READY_RUNTIMES = 16, LOOKUP_FAILED = 127 };

struct recent {
    uintptr_t start, end;
    uint32_t epoch;
    const struct swo_runtime *runtime; /* NULL if the library asks for none */
};

const struct swo_runtime *swo_first_runtime;
SWC_THREAD_LOCAL const struct swo_runtime *swo_last_runtime;
static SWC_THREAD_LOCAL struct recent recent[RECENT_LIBRARIES];
static struct swo_runtime *named_runtimes, *global_runtime;

static const char *const names[SWO_FUNCTION_COUNT] = {
#define SWO_GOMP(name, ...) #name,
#define SWO_LOCK SWO_GOMP
#define SWO_USED(name) #name,
#include "openmp/gomp.def"
};

/* Without the collector, the loader would have ended the program so. */
__attribute__((noreturn)) static void missing(void)
{
    dprintf(STDERR_FILENO, "%s: symbol lookup error: no OpenMP runtime has a function that it calls\n",
            program_invocation_name);
    _exit(LOOKUP_FAILED);
}

static struct swo_runtime *bind_runtime(void *handle, const char *name)
{
    /* The program cannot run without one, so the first few need no memory that might be refused. */
    static struct swo_runtime ready[READY_RUNTIMES];
    static unsigned taken;
    unsigned number = __atomic_fetch_add(&taken, 1, __ATOMIC_RELAXED);
    struct swo_runtime *runtime = number < READY_RUNTIMES ? &ready[number] : swc_pages_new(sizeof *runtime);
    if (!runtime)
        return NULL;
    for (int id = 0; id < SWO_FUNCTION_COUNT; id++) {
        void *function = strstr(names[id], "_lock") ? dlvsym(handle, names[id], "OMP_3.0") : NULL;
        if (!function)
            function = dlsym(handle, names[id]);
        runtime->functions[id] = function ? function : (void *)missing;
    }
    struct swc_library library;
    void *native = dlsym(handle, "__kmpc_fork_call");
    runtime->wrapped = !native || !swc_library_at((uintptr_t)native, &library) ||
                       (uintptr_t)runtime->functions[SWO_GOMP_barrier] - library.start >= library.end - library.start;
    snprintf(runtime->name, sizeof runtime->name, "%s", name);
    return runtime;
}

/* Our reference keeps it loaded. */
static struct swo_runtime *find_global(void)
{
    struct swo_runtime *runtime = __atomic_load_n(&global_runtime, __ATOMIC_ACQUIRE);
    struct swc_library library;
    if (!runtime && swc_library_at((uintptr_t)dlsym(RTLD_NEXT, "GOMP_barrier"), &library)) {
        (void)!dlopen(library.path, RTLD_NOLOAD | RTLD_LAZY);
        runtime = bind_runtime(RTLD_NEXT, "");
        __atomic_store_n(&global_runtime, runtime, __ATOMIC_RELEASE);
    }
    return runtime;
}

__attribute__((constructor)) static void at_load(void)
{
    SWC_KEEP_ERRNO;
    __atomic_store_n(&swo_first_runtime, find_global(), __ATOMIC_RELEASE);
    dlerror();
}

static const struct swo_runtime *find_named(const char *name)
{
    struct swo_runtime *runtime = __atomic_load_n(&named_runtimes, __ATOMIC_ACQUIRE);
    while (runtime && strcmp(runtime->name, name) != 0)
        runtime = runtime->next;
    void *handle = runtime ? NULL : dlopen(name, RTLD_NOLOAD | RTLD_LAZY);
    if (handle && (runtime = bind_runtime(handle, name))) {
        runtime->next = __atomic_load_n(&named_runtimes, __ATOMIC_RELAXED);
        while (!__atomic_compare_exchange_n(&named_runtimes, &runtime->next, runtime, true, __ATOMIC_RELEASE,
                                            __ATOMIC_RELAXED)) {
        }
    }
    return runtime;
}

static const char *needed_runtime(const struct swc_library *library)
{
    uintptr_t strings = 0;
    for (const ElfW(Dyn) *entry = library->dynamic; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_STRTAB) /* not every loader relocates it */
            strings = entry->d_un.d_ptr + (entry->d_un.d_ptr < library->bias ? library->bias : 0);
    for (const ElfW(Dyn) *entry = library->dynamic; strings && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED &&
            swc_owner_of_file((const char *)strings + entry->d_un.d_val) == SWC_OWNER_OPENMP)
            return (const char *)strings + entry->d_un.d_val;
    return NULL;
}

/* Stops at the first of two libraries, with 1 or 2. */
static int find_either(struct dl_phdr_info *object, size_t size, void *data)
{
    (void)size;
    const uintptr_t *biases = data;
    return object->dlpi_addr == biases[0] ? 1 : object->dlpi_addr == biases[1] ? 2 : 0;
}

/* A worker keeps out of the loader if it can: its team may have been forked by a constructor, under the loader's lock.
 */
static const struct swo_runtime *runtime_of_library(const struct swc_library *library)
{
    const struct swo_runtime *global =
        swo_thread.seated ? __atomic_load_n(&global_runtime, __ATOMIC_ACQUIRE) : find_global();
    const char *needed = needed_runtime(library);
    struct swc_library provider;
    if (needed && global && swc_library_at((uintptr_t)global->functions[SWO_GOMP_barrier], &provider) &&
        dl_iterate_phdr(find_either, (uintptr_t[]){provider.bias, library->bias}) == 1)
        return global;
    return needed ? find_named(needed) : NULL;
}

static int find_any(struct dl_phdr_info *object, size_t size, void *path)
{
    (void)size;
    *(const char **)path = object->dlpi_name;
    return swc_owner_of_file(object->dlpi_name) == SWC_OWNER_OPENMP;
}

static const struct swo_runtime *guess(bool exact)
{
    const struct swo_runtime *runtime = __atomic_load_n(&global_runtime, __ATOMIC_ACQUIRE);
    const char *path;
    if (swo_last_runtime && !(exact && runtime))
        return swo_last_runtime;
    if (!runtime && !(runtime = find_global()) && dl_iterate_phdr(find_any, (void *)&path))
        runtime = find_named(path);
    dlerror();
    if (!runtime)
        missing();
    return runtime;
}

const struct swo_runtime *swo_find_runtime(uintptr_t code, bool exact)
{
    SWC_KEEP_ERRNO;
    uint32_t epoch = __atomic_load_n(&swc_module_epoch, __ATOMIC_RELAXED);
    for (const struct recent *known = recent; known < recent + RECENT_LIBRARIES; known++)
        if (known->epoch == epoch && code >= known->start && code < known->end)
            return known->runtime ? known->runtime : guess(exact);
    struct swc_library library;
    if (!swc_library_at(code, &library))
        return guess(exact);
    const struct swo_runtime *runtime = runtime_of_library(&library);
    dlerror();
    memmove(recent + 1, recent, sizeof recent - sizeof *recent);
    recent[0] = (struct recent){library.start, library.end, epoch, runtime};
    return runtime ? runtime : guess(exact);
}
