/* The calls after which a program may no longer reach the trace's directory, or /proc. The file is made first. */
#include <sys/auxv.h>
#include <unistd.h>

#include "core/core.h"
#include "core/stack.h"

static void prepare(void)
{
    SWC_KEEP_ERRNO;
    if (swc_process_secure_file())
        swc_module_place(getauxval(AT_ENTRY)); /* only /proc knows the executable's path */
}

#define CONFINES(name, parameters, arguments)                                                                          \
    SWC_NEXT(name)                                                                                                     \
    SW_API int name parameters                                                                                         \
    {                                                                                                                  \
        prepare();                                                                                                     \
        return next_##name() arguments;                                                                                \
    }

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
CONFINES(chroot, (const char *path), (path))
CONFINES(setuid, (uid_t user), (user))
CONFINES(seteuid, (uid_t effective), (effective))
CONFINES(setreuid, (uid_t real, uid_t effective), (real, effective))
CONFINES(setresuid, (uid_t real, uid_t effective, uid_t saved), (real, effective, saved))
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
