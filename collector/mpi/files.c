/* MPI-IO. A file handle is recorded as a child of its communicator, on which its collective calls meet. */
#include <errno.h>

#include "mpi/adapter.h"

static struct swc_map handles;

struct swm_comm *swm_file_of(MPI_File handle) { return swm_table_get(&handles, KEY(handle)); }

static void record(const struct swm_call *call, enum sw_io op, uint32_t file, uint64_t bytes)
{
    if (file)
        swm_at_exit(call, (struct sw_shape){SW_IO, (uint16_t)op, .scope = file, .size = bytes});
}

void swm_file_access(const struct swm_call *call, enum sw_io op, MPI_File handle, uint64_t bytes)
{
    const struct swm_comm *file = swm_file_of(handle);
    record(call, op, file ? file->file : 0, bytes);
}

void swm_file_opening(struct swm_call *call, MPI_Comm comm)
{
    swm_child_creating(call, comm, SW_COMM_FILE, SW_COLL_FILE);
}

void swm_file_opened(const struct swm_call *call, const char *name, MPI_File handle)
{
    struct swm_comm *file = swm_child_created(call, &handles, KEY(handle));
    if (file) {
        SW_AUTOFREE char *absolute = realpath(name, NULL);
        if (!absolute && errno == ENOMEM)
            swc_out_of_memory();
        file->file = swc_file_named(absolute ? absolute : name);
        record(call, SW_IO_OPEN, file->file, 0);
    }
}

void swm_file_closing(struct swm_call *call, const MPI_File *handle)
{
    swm_synchronize(call, SW_COLL_FILE, handle ? swm_file_of(*handle) : NULL);
    call->number = call->comm ? call->comm->file : 0;
    if (handle)
        swm_table_put(&handles, KEY(*handle), NULL);
}

void swm_file_closed(const struct swm_call *call) { record(call, SW_IO_CLOSE, (uint32_t)call->number, 0); }

void swm_file_started(const struct swm_call *call, enum sw_io op, MPI_File handle, uint64_t bytes, MPI_Request request)
{
    const struct swm_comm *file = swm_file_of(handle);
    if (file) {
        swm_request_started(call, swm_rootless(SW_COLL_FILE, file), request);
        record(call, op, file->file, bytes);
    }
}
