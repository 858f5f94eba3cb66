/* What kind of call an MPI function is. */
#include "stallwatch/defs.h"
#include "util/base.h"

/* Lower-case names without "mpi_", each followed by a space. A final '*' stands for any ending. A name also
 * covers its non-blocking (i...), persistent (..._init) and large-count (..._c) forms. */
static const struct {
    enum sw_role role;
    const char *names;
} table[] = {
    {SW_ROLE_POINT2POINT, "send bsend ssend rsend recv mrecv sendrecv sendrecv_replace probe mprobe psend precv "
                          "pready* parrived wait* test testall testany testsome request_get_status* "},
    {SW_ROLE_BARRIER, "barrier "},
    {SW_ROLE_ONE2ALL, "bcast scatter scatterv "},
    {SW_ROLE_ALL2ONE, "reduce gather gatherv "},
    {SW_ROLE_ALL2ALL, "allreduce allgather* alltoall* reduce_scatter* neighbor_* "},
    {SW_ROLE_OTHER_COLLECTIVE, "scan exscan "},
    {SW_ROLE_RMA, "put get rput rget accumulate raccumulate get_accumulate rget_accumulate "},
    {SW_ROLE_ATOMIC, "fetch_and_op compare_and_swap "},
    {SW_ROLE_FILE_IO, "file_read* file_write* file_iread* file_iwrite* "},
};

/* What follows the word at the start of the name, or NULL. The locale plays no part. */
static const char *after(const char *name, const char *word, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if ((name[i] >= 'A' && name[i] <= 'Z' ? name[i] - 'A' + 'a' : name[i]) != word[i])
            return NULL;
    return name + length;
}

static bool is_listed(const char *name, const char *names)
{
    for (size_t length; (length = strcspn(names, " ")) > 0; names += length + 1) {
        bool any_ending = names[length - 1] == '*';
        const char *rest = after(name, names, length - any_ending);
        if (!rest)
            continue;
        if (after(rest, "_init", 5))
            rest += 5;
        if (after(rest, "_c", 2))
            rest += 2;
        if (any_ending || !*rest)
            return true;
    }
    return false;
}

enum sw_role sw_mpi_role(const char *name)
{
    const char *plain = after(name, "mpi_", 4);
    if (!plain)
        return SW_ROLE_FUNCTION;
    const char *blocking = after(plain, "i", 1);
    for (size_t i = 0; i < SW_COUNT(table); i++)
        if (is_listed(plain, table[i].names) || (blocking && is_listed(blocking, table[i].names)))
            return table[i].role;
    return SW_ROLE_FUNCTION;
}
