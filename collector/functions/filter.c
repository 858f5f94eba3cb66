#include "functions/filter.h"

#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>

#include "core/collector.h"
#include "functions/demangle.h"

struct pattern {
    const char *name, *library; /* empty if left out */
    bool excludes, applies;     /* to the selected module */
};

static struct pattern *patterns;
static size_t count;

/* Lists of globs, each ended by a space. */

/* What the collector itself runs on, and what it traces by other means. */
static const char runtime_libraries[] =
    "ld-* ld64.* linux-* libc.so* libc-2* libdl[.-]* libpthread[.-]* librt[.-]* libgcc_s* libstdc++* libc++* "
    "libunwind* lib*san.so* libclang_rt* libzstd* libcapstone* lib*malloc* libjvm* "
    "libmpi.so* libmpi_* libmpich* libmpifort* libmpicxx* liboshmem* libopen-* mca_* libmca_* libpmi* "
    "libuc[mpst][._]* libfabric* libhwloc* libevent* libgomp* libomp* libiomp5* ";

static const char plumbing[] =
    /* Start-up code, unwinders and sanitizers. */
    "_start _init _fini _dl_relocate_static_pie __libc_csu_* __x86* __llvm_retpoline* __morestack* __cyg_profile_* "
    "__gmon_start__ _Unwind_* uw_* unw_* __unw_* _ZN9libunwind* __cxa_* __gxx_personality* __clang_call_terminate "
    "__*san_* _ZN*__*san* __interceptor_* _ZN*__interception* "
    /* What call paths do not show. */
    "*._omp_fn.* *._omp_cpyfn.* *.omp_outlined* .omp_* _ZNSt6thread* _ZNSt5mutex* _ZNSt10lock_guard* "
    "_ZNSt11unique_lock* _ZSt8__invoke* _ZSt13__invoke_impl* _ZL*__gthread_* "
    "stallwatch_* __stallwatch_annotate_MOD_* _ZN10stallwatch* _ZL*stallwatch_* "
    /* A program's own versions of what the collector wraps, or calls while it holds a lock. */
    "MPI_* PMPI_* pthread_* malloc calloc realloc free mmap mmap64 munmap mremap memcpy memmove memset memcmp strlen "
    "strcmp strncmp getenv getpid syscall clock_gettime ";

static bool matches_any(const char *text, const char *globs)
{
    for (const char *end; (end = strchr(globs, ' ')); globs = end + 1) {
        size_t length = (size_t)(end - globs), literal = strcspn(globs, "*[ ");
        char glob[length + 1];
        if (strncmp(globs, text, literal) != 0)
            continue;
        *(char *)mempcpy(glob, globs, length) = '\0';
        if (fnmatch(glob, text, 0) == 0)
            return true;
    }
    return false;
}

bool swf_filter_start(const char *text)
{
    char *rest = strdup(text);
    patterns = rest ? calloc(strlen(text) + 2, sizeof *patterns) : NULL;
    bool includes = false;
    for (char *word; patterns && (word = strsep(&rest, ";"));) {
        char *at = strrchr(word, '@');
        if (at)
            *at = '\0';
        patterns[count++] = (struct pattern){word + (*word == '!'), at ? at + 1 : "", *word == '!'};
        includes |= *word != '!';
    }
    if (patterns && !includes)
        patterns[count++] = (struct pattern){"", ""};
    return patterns;
}

/* By the file's name, or by that less ".so" and its version. */
static bool library_matches(const char *glob, const char *file)
{
    char stem[NAME_MAX + 1];
    const char *suffix = strstr(file, ".so");
    snprintf(stem, sizeof stem, "%.*s", suffix ? (int)(suffix - file) : NAME_MAX, file);
    return fnmatch(glob, file, 0) == 0 || fnmatch(glob, stem, 0) == 0;
}

bool swf_filter_select(const char *path, bool is_program)
{
    const char *file = basename(path);
    bool is_own = is_program || !matches_any(path, "/lib* /usr/lib* "), any = false;
    for (struct pattern *pattern = patterns; pattern < patterns + count; pattern++) {
        pattern->applies = *pattern->library ? library_matches(pattern->library, file) : is_own || *pattern->name;
        any |= pattern->applies && !pattern->excludes;
    }
    return any && (is_program || !matches_any(file, runtime_libraries));
}

/* By the whole name, by what stands before a parenthesis or a Fortran compiler's underscore, or by the symbol. */
static bool name_matches(const char *glob, const char *symbol, char *name)
{
    if (fnmatch(glob, symbol, 0) == 0 || (name && (fnmatch(glob, name, 0) == 0 || strcmp(glob, name) == 0)))
        return true;
    bool found = false;
    for (char *at = name; at && *at && !found; at++) {
        if (at > name && (*at == '(' || (*at == '_' && !at[1]))) {
            char kept = *at;
            *at = '\0';
            found = fnmatch(glob, name, 0) == 0;
            *at = kept;
        }
    }
    return found;
}

/* Without memory it gives the symbol or nothing, and the wrong functions would be traced. */
static char *demangle(const char *symbol)
{
    errno = 0;
    char *name = sw_demangle(symbol);
    if (errno == ENOMEM)
        swc_out_of_memory();
    return name;
}

static bool any_matches(const char *symbol, bool excludes)
{
    SW_AUTOFREE char *name = NULL;
    for (const struct pattern *pattern = patterns; pattern < patterns + count; pattern++) {
        if (!pattern->applies || pattern->excludes != excludes)
            continue;
        if (!pattern->name[strspn(pattern->name, "*")])
            return true;
        if (symbol && !name)
            name = demangle(symbol);
        if (symbol && name_matches(pattern->name, symbol, name))
            return true;
    }
    return false;
}

bool swf_filter_wants(const char *symbol) { return any_matches(symbol, false); }

bool swf_filter_excludes(const char *symbol)
{
    return (symbol && matches_any(symbol, plumbing)) || any_matches(symbol, true);
}
