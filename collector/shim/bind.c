/* Finds out which MPI the process really has, at its first MPI call, and loads the adapter built for it. */
#include "shim/bind.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "core/core.h"
#include "core/stack.h"
#include "launch/settings.h"

enum { LONGEST_VERSION = 16384, SOME_MPI_ERROR = 16, OLDEST_OPEN_MPI = 3 };

swm_function swm_targets[2][SWM_CALL_COUNT];

static const char *const names[SWM_CALL_COUNT] = {
#define SW_MPI_4 1
#define SW_MPI(name, ...) "PMPI_" #name,
#define SW_BY_HAND SW_MPI
#define SW_PLAIN SW_MPI
#include "mpi/table.def"
};

/* The program found our entry point by name, but its MPI has no such function. */
static int missing(void) { return SOME_MPI_ERROR; }

static Dl_info object_of(const void *address)
{
    Dl_info object = {0};
    return address && dladdr(address, &object) && object.dli_fname ? object : (Dl_info){.dli_fname = ""};
}

static void *symbol_in(void *library, const char *name)
{
    void *symbol = dlsym(library, name);
    return swc_module_is_collector((uintptr_t)symbol) ? NULL : symbol;
}

struct nth_object {
    int index;
    char name[PATH_MAX];
};

static int copy_name(struct dl_phdr_info *object, size_t size, void *data)
{
    (void)size;
    struct nth_object *wanted = data;
    return wanted->index-- == 0 && snprintf(wanted->name, sizeof wanted->name, "%s", object->dlpi_name) >= 0;
}

/* A handle on the library that defines the function. One that came with a plugin (as in mpi4py) is not in the
 * global scope, so then each loaded object is asked. */
static void *find_library(const char *function)
{
    void *symbol = dlsym(RTLD_NEXT, function);
    bool is_global = symbol;
    for (int index = 1; !symbol; index++) {
        struct nth_object object = {index};
        if (!dl_iterate_phdr(copy_name, &object))
            return NULL;
        void *handle = dlopen(object.name, RTLD_NOLOAD | RTLD_LAZY);
        symbol = handle ? symbol_in(handle, function) : NULL;
        if (handle)
            dlclose(handle);
    }
    void *library = dlopen(object_of(symbol).dli_fname, RTLD_NOLOAD | RTLD_LAZY);
    if (!library)
        swc_out_of_memory();
    return library || !is_global ? library : RTLD_NEXT;
}

/* Libraries of one family share an ABI. */
static const char *family_of(void *library)
{
    static char version[LONGEST_VERSION];
    int length = 0;
    int (*get_version)(char *, int *) = (int (*)(char *, int *))dlsym(library, "PMPI_Get_library_version");
    if (!get_version || get_version(version, &length) != 0)
        return NULL;
    if (dlsym(library, "ompi_mpi_comm_world")) {
        const char *number = strstr(version, "Open MPI v");
        return number && strtol(number + strlen("Open MPI v"), NULL, 10) < OLDEST_OPEN_MPI ? NULL : "openmpi";
    }
    if (strstr(object_of((void *)get_version).dli_fname, "libmpi_abi")) /* MPICH with the standard's ABI */
        return "other";
    bool like_mpich = strstr(version, "MPICH") || strstr(version, "MVAPICH") || strstr(version, "Intel(R) MPI");
    return like_mpich ? "mpich" : "other";
}

static void *open_adapter(const char *family, const char *library_path, char path[PATH_MAX])
{
    const char *own = object_of(names).dli_fname, *slash = strrchr(own, '/');
    snprintf(path, PATH_MAX, "%.*smpi-%s.so", slash ? (int)(slash + 1 - own) : 0, own, family);
    /* An adapter is not linked to an MPI, lest it bring a second one in. It may refer to the library's predefined
     * objects, which must then be in the global scope. */
    void *adapter = dlopen(path, RTLD_NOW);
    if (!adapter && dlopen(library_path, RTLD_NOLOAD | RTLD_LAZY | RTLD_GLOBAL))
        adapter = dlopen(path, RTLD_NOW);
    return adapter;
}

static void load_wrappers(void *library, const swm_function *real, swm_function *wrappers)
{
    const char *library_path = object_of(dlsym(library, "MPI_Init")).dli_fname, *family = family_of(library);
    char path[PATH_MAX] = "";
    void *adapter = family && real[SWM_Init] ? open_adapter(family, library_path, path) : NULL;
    __typeof__(&swm_adapter_bind) bind = adapter ? (__typeof__(bind))dlsym(adapter, "swm_adapter_bind") : NULL;
    if (bind) {
        bind(real, wrappers);
        return;
    }
    if (strcmp(family ?: "other", "other") != 0 && access(path, F_OK) == 0) {
        swc_fail(ELIBACC);
        return;
    }
    char note[PATH_MAX];
    snprintf(note, sizeof note, "the collector has no adapter for the MPI library %s; build one with 'make MPICC=...'",
             library_path);
    swc_note(note);
}

static void bind_all(void)
{
    static swm_function real[SWM_CALL_COUNT], wrappers[SWM_CALL_COUNT];
    void *library = find_library("PMPI_Init");
    if (!library && !(library = find_library("MPI_Init"))) /* a serial stand-in has no profiling names */
        return;
    for (int id = 0; id < SWM_CALL_COUNT; id++)
        real[id] = (swm_function)symbol_in(library, names[id]);
    if (getenv(SW_ENV_OUTPUT) && library != RTLD_NEXT)
        load_wrappers(library, real, wrappers);
    for (int id = 0; id < SWM_CALL_COUNT; id++) {
        const char *public_name = names[id] + 1;
        void *own = symbol_in(library, public_name), *next = dlsym(RTLD_NEXT, public_name);
        swm_function traced = real[id] && wrappers[id] ? wrappers[id] : real[id];
        /* Another tool that wraps the call keeps its turn, and we see what it passes on. */
        swm_function public = next && next != own ? (swm_function)next : traced ? traced : (swm_function)own;
        __atomic_store_n(&swm_targets[SWM_PUBLIC][id], public ? public : (swm_function)missing, __ATOMIC_RELEASE);
        __atomic_store_n(&swm_targets[SWM_PROFILING][id], traced ? traced : (swm_function)missing, __ATOMIC_RELEASE);
    }
}

swm_function swm_bind(enum swm_entry entry, enum swm_call_id id)
{
    static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    SWC_KEEP_ERRNO;
    pthread_mutex_lock(&lock);
    if (!swm_targets[entry][id])
        bind_all();
    swm_function target = swm_targets[entry][id];
    pthread_mutex_unlock(&lock);
    dlerror();
    return target ? target : (swm_function)missing;
}
