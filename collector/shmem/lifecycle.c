/* The start and end of OpenSHMEM. A program need not call shmem_finalize: the library then ends itself in an exit
 * handler. Two handlers of ours, one on either side of it, turn that into the call. */
#include "shmem/shmem.h"

static struct sws_function finalize = {{"shmem_finalize", "SHMEM", SW_PARADIGM_SHMEM, SW_ROLE_FUNCTION}};
static struct sws_call implied;
static bool finalized;

void sws_finalize(struct sws_call *call)
{
    if (__atomic_exchange_n(&finalized, true, __ATOMIC_RELAXED))
        *call = (struct sws_call){0};
    else
        sws_on_world(call, &finalize, SW_COLL_FINALIZE);
}

void sws_finalized(struct sws_call *call)
{
    sws_end(call);
    if (call->base.thread)
        swc_process_flush(); /* a launcher may kill the PE as soon as another one exits */
}

static void before_library_exits(int status, void *unused)
{
    (void)status, (void)unused;
    sws_finalize(&implied);
    if (implied.base.thread)
        implied.base.thread->frame = SWC_BUSY; /* the call outlives every frame */
}

static void after_library_exits(int status, void *unused)
{
    (void)status, (void)unused;
    sws_finalized(&implied);
}

void sws_initialize(struct sws_call *call, struct sws_function *function)
{
    static bool begun;
    sws_plain(call, function);
    if (call->base.thread && !__atomic_exchange_n(&begun, true, __ATOMIC_RELAXED) &&
        on_exit(after_library_exits, NULL) != 0)
        swc_out_of_memory();
}

void sws_initialized(struct sws_call *call)
{
    if (!call->base.thread || sws_window)
        return;
    sws_world_define();
    sws_join(call, SW_COLL_INIT, NULL, SW_ANY, 0);
    if (on_exit(before_library_exits, NULL) != 0)
        swc_out_of_memory();
}
