/* The Wait and Test calls. MPI overwrites the handles of the requests that it completes, so they are copied first;
 * and a receive's true envelope is only in its status, so one is asked for even if the program ignores it. */
#include "mpi/adapter.h"

enum { FEW_REQUESTS = 32 };

struct completion {
    struct swm_call call;
    uint64_t clock;
    int count; /* of handles copied */
    MPI_Request *handles;
    MPI_Status *statuses;
    void *heap;
    MPI_Request few_handles[FEW_REQUESTS];
    MPI_Status few_statuses[FEW_REQUESTS];
};

/* `ignored` is the value of `*statuses` with which the program says that it wants none. */
static void prepare(struct completion *done, int count, const MPI_Request *handles, MPI_Status **statuses,
                    const MPI_Status *ignored)
{
    MPI_Status *own = done->few_statuses;
    done->clock = __atomic_load_n(&swm_request_clock, __ATOMIC_RELAXED);
    done->count = handles ? count : 0;
    done->handles = done->few_handles;
    done->heap = NULL;
    if (SW_UNLIKELY(done->count > FEW_REQUESTS)) {
        done->handles = done->heap = malloc((size_t)count * (sizeof(MPI_Request) + sizeof *own) + sizeof *own);
        if (!done->heap) {
            swc_out_of_memory();
            done->count = 0;
            return;
        }
        own = (MPI_Status *)(done->handles + count + count % 2); /* aligned, even if handles have four bytes */
    }
    for (int i = 0; i < done->count; i++)
        done->handles[i] = handles[i];
    if (*statuses == ignored)
        *statuses = own;
    done->statuses = *statuses;
}

enum outcome { NONE, COMPLETE, SEE_STATUSES };

/* Reads the exit time. After an error that names no request, nothing is known to be complete. */
static enum outcome returned(struct completion *done, int result)
{
    done->call.base.exit = swc_now();
    if (SW_LIKELY(result == MPI_SUCCESS))
        return COMPLETE;
    int class = swm_error_class(result);
    return class == MPI_ERR_IN_STATUS ? SEE_STATUSES : class == MPI_ERR_TRUNCATE ? COMPLETE : NONE;
}

/* Status i belongs to request `indices[i]`, or without indices to request i. */
static void record(struct completion *done, enum outcome outcome, int count, const int *indices)
{
    if (!done->call.base.thread->entered)
        swm_enter(&done->call);
    for (int i = 0; i < count && i < done->count; i++) {
        int index = indices ? indices[i] : i;
        if (index < 0 || index >= done->count || done->handles[index] == MPI_REQUEST_NULL)
            continue;
        int error = outcome == SEE_STATUSES ? done->statuses[i].MPI_ERROR : MPI_SUCCESS;
        if (error == MPI_SUCCESS || swm_error_class(error) == MPI_ERR_TRUNCATE)
            swm_request_completed(&done->call, done->handles[index], done->clock, &done->statuses[i]);
    }
}

/* `found` says whether the call completed anything or had nothing to complete; `count` and `indices` say what. */
#define COMPLETION(name, blocks, length, statuses, ignored, arguments, found, count, indices)                          \
    struct completion done;                                                                                            \
    if (!swm_begin(&done.call, SWM_##name))                                                                            \
        return REAL(name) arguments;                                                                                   \
    if (blocks)                                                                                                        \
        swm_enter(&done.call);                                                                                         \
    prepare(&done, length, requests, &(statuses), ignored);                                                            \
    int result = REAL(name) arguments;                                                                                 \
    enum outcome outcome = returned(&done, result);                                                                    \
    if (outcome == SEE_STATUSES || (outcome == COMPLETE && (found)))                                                   \
        record(&done, outcome, count, indices);                                                                        \
    if (SW_UNLIKELY(done.heap))                                                                                        \
        free(done.heap);                                                                                               \
    swm_end(&done.call);                                                                                               \
    return result

int swm_Wait(MPI_Request *requests, MPI_Status *status)
{
    COMPLETION(Wait, true, 1, status, MPI_STATUS_IGNORE, (requests, status), true, 1, NULL);
}

int swm_Waitall(int count, MPI_Request *requests, MPI_Status *statuses)
{
    COMPLETION(Waitall, true, count, statuses, MPI_STATUSES_IGNORE, (count, requests, statuses), true, count, NULL);
}

int swm_Waitany(int count, MPI_Request *requests, int *index, MPI_Status *status)
{
    COMPLETION(Waitany, true, count, status, MPI_STATUS_IGNORE, (count, requests, index, status), true, 1, index);
}

int swm_Waitsome(int count, MPI_Request *requests, int *outcount, int *indices, MPI_Status *statuses)
{
    COMPLETION(Waitsome, true, count, statuses, MPI_STATUSES_IGNORE, (count, requests, outcount, indices, statuses),
               true, *outcount, indices);
}

int swm_Test(MPI_Request *requests, int *flag, MPI_Status *status)
{
    COMPLETION(Test, false, 1, status, MPI_STATUS_IGNORE, (requests, flag, status), *flag, 1, NULL);
}

int swm_Testall(int count, MPI_Request *requests, int *flag, MPI_Status *statuses)
{
    COMPLETION(Testall, false, count, statuses, MPI_STATUSES_IGNORE, (count, requests, flag, statuses), *flag, count,
               NULL);
}

int swm_Testany(int count, MPI_Request *requests, int *index, int *flag, MPI_Status *status)
{
    COMPLETION(Testany, false, count, status, MPI_STATUS_IGNORE, (count, requests, index, flag, status), *flag, 1,
               index);
}

int swm_Testsome(int count, MPI_Request *requests, int *outcount, int *indices, MPI_Status *statuses)
{
    COMPLETION(Testsome, false, count, statuses, MPI_STATUSES_IGNORE, (count, requests, outcount, indices, statuses),
               *outcount != 0, *outcount, indices);
}
