/* The start and end of MPI, and what the adapter has to tell the user. */
#include <dlfcn.h>
#include <stdio.h>

#include "mpi/adapter.h"

bool swm_threaded = true;
pthread_mutex_t swm_mutex = PTHREAD_MUTEX_INITIALIZER;
static bool initialized;
static int open_sessions;

static void join(MPI_Group world)
{
    swm_groups_set_world(world);
    if (swm_world)
        return;
    swm_world_define(world);
    if (swm_world)
        swc_process_join(swm_world->rank, swm_world->size);
    swc_flusher_start();
}

void swm_initialized(struct swm_call *call)
{
    int level = MPI_THREAD_MULTIPLE;
    MPI_Group world;
    REAL(Query_thread)(&level);
    swm_threaded = level == MPI_THREAD_MULTIPLE || open_sessions;
    initialized = true;
    if (REAL(Comm_group)(MPI_COMM_WORLD, &world) == MPI_SUCCESS)
        join(world);
    if (swm_world) {
        swm_at_entry(call, swm_rootless(SW_COLL_INIT, swm_world));
        call->collective = true;
    }
    call->base.exit = swc_now(); /* our own start-up belongs to MPI's, not to the program */
}

void swm_adopt_running(void)
{
    /* Neither has an entry in the table, since they are not traced. */
    int (*has_begun)(int *) = (int (*)(int *))dlsym(RTLD_DEFAULT, "PMPI_Initialized");
    int (*has_ended)(int *) = (int (*)(int *))dlsym(RTLD_DEFAULT, "PMPI_Finalized");
    int begun = 0, ended = 1;
    MPI_Group world;
    if (swc_self && has_begun && has_ended && has_begun(&begun) == MPI_SUCCESS && has_ended(&ended) == MPI_SUCCESS &&
        begun && !ended && REAL(Comm_group)(MPI_COMM_WORLD, &world) == MPI_SUCCESS)
        join(world);
}

int swm_Finalize(void)
{
    struct swm_call call;
    if (!swm_begin(&call, SWM_Finalize))
        return REAL(Finalize)();
    swm_synchronize(&call, SW_COLL_FINALIZE, initialized ? swm_world : NULL);
    initialized = false;
    if (!open_sessions)
        swm_groups_set_world(MPI_GROUP_NULL);
    int result = REAL(Finalize)();
    call.base.exit = swc_now();
    swm_end(&call);
    swc_process_flush(); /* a launcher may kill the rank as soon as another one exits */
    return result;
}

void swm_abort(const struct swm_call *call)
{
    swm_enter(call);
    swc_process_abort();
}

#if MPI_VERSION >= 4
static MPI_Session world_session; /* the one that the world's group came from, if MPI_Init did not give it */

void swm_session_started(MPI_Session session)
{
    MPI_Group world;
    swm_threaded = true;
    __atomic_add_fetch(&open_sessions, 1, __ATOMIC_RELAXED);
    swm_not_understood(SWM_Session_init);
    if (!swm_groups_have_world() && REAL(Group_from_session_pset)(session, "mpi://WORLD", &world) == MPI_SUCCESS) {
        world_session = session;
        join(world);
    }
}

void swm_session_ending(const struct swm_call *call, const MPI_Session *session)
{
    swm_enter(call);
    bool last = __atomic_sub_fetch(&open_sessions, 1, __ATOMIC_RELAXED) == 0;
    if (!initialized && (last || (session && *session == world_session)))
        swm_groups_set_world(MPI_GROUP_NULL);
}
#endif

void swm_not_understood(enum swm_call_id id)
{
    static bool warned[SWM_CALL_COUNT];
    if (__atomic_exchange_n(&warned[id], true, __ATOMIC_RELAXED))
        return;
    char text[200];
    snprintf(text, sizeof text, "%s is timed but not understood: its messages and waits are not in the trace.",
             swm_regions[id].name);
    swc_fact("warning", text);
}

int swm_error_class(int error)
{
    int class = MPI_ERR_OTHER;
    if (swm_groups_have_world())
        REAL(Error_class)(error, &class);
    return class;
}
