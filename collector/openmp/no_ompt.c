/* Stands in for ompt.c in a build without omp-tools.h, and says so when LLVM's runtime asks for a tool. */
#include "core/core.h"
#include "openmp/ompt_tools.h"
#include "openmp/teams.h"

SW_API void *ompt_start_tool(unsigned version, const char *runtime)
{
    SWC_KEEP_ERRNO;
    void *other = swo_start_other_tool(version, runtime);
    struct swc_recorder *thread = other ? NULL : swc_claim(SWC_BUSY, &swo_regions[SWO_PARALLEL]);
    if (thread) {
        swc_warn("OpenMP is not in the trace: this stallwatch was built without omp-tools.h; install libomp-dev and "
                 "build again.");
        swc_unclaim(thread);
    }
    return other;
}
