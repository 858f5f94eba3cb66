/* MPI_NAME and PMPI_NAME for every traced call. Fortran bindings and other tools call the latter. Each entry ends in
 * a jump, so the wrapper sees the program's own call site. */
#include "shim/bind.h"
#include "util/base.h"

static inline swm_function target(enum swm_entry entry, enum swm_call_id id)
{
    swm_function known = __atomic_load_n(&swm_targets[entry][id], __ATOMIC_ACQUIRE);
    return SW_LIKELY(known) ? known : swm_bind(entry, id);
}

#define ENTRY(symbol, entry, id, declared, passed)                                                                     \
    SW_API int symbol declared;                                                                                        \
    int symbol declared { return ((__typeof__(&symbol))target(entry, id))passed; }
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
