/* MPI_NAME and PMPI_NAME for every traced call. Fortran bindings and other tools call the latter. Each entry ends in
 * a jump, so the wrapper sees the program's own call site. */
#include "shim/bind.h"
#include "util/base.h"

/* The first call goes through a function of its own, so that later ones save no registers. */
#define ENTRY(symbol, entry, id, declared, passed)                                                                     \
    SW_API int symbol declared;                                                                                        \
    __attribute__((noinline, cold)) static int first_##symbol declared                                                 \
    {                                                                                                                  \
        return ((__typeof__(&symbol))swm_bind(entry, id))passed;                                                       \
    }                                                                                                                  \
    int symbol declared                                                                                                \
    {                                                                                                                  \
        swm_function target = __atomic_load_n(&swm_targets[entry][id], __ATOMIC_ACQUIRE);                              \
        return (SW_LIKELY(target) ? (__typeof__(&symbol))target : first_##symbol)passed;                               \
    }
#define ENTRIES(name, declared, passed)                                                                                \
    ENTRY(MPI_##name, SWM_PUBLIC, SWM_##name, declared, passed)                                                        \
    ENTRY(PMPI_##name, SWM_PROFILING, SWM_##name, declared, passed)
#define WORDS(...) (SW_MAP(SW_WORD, __VA_ARGS__))
#define WITH_WORDS(name, parameters) ENTRIES(name, WORDS parameters, parameters)

#define SW_MPI_4 1
#define SW_MPI(name, parameters, ...) WITH_WORDS(name, parameters)
#define SW_BY_HAND WITH_WORDS
#define SW_PLAIN(name, count, kind) WITH_WORDS(name, (SW_NAMES##count))
#include "mpi/table.def"
