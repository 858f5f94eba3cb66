/* Monotonic clocks count from each host's boot, and can be months apart. A replay only matches what lies within a
 * few rounds, so the hosts are first brought close by other means. */
#include <math.h>

#include "clock/steps.h"

/* Ranks leave MPI_Init closer together than this. Wall clocks that say otherwise are wrong. */
#define INIT_SPREAD_NS 1e8

enum { CHUNKS_SEARCHED = 4 };

/* NAN if it is not near the start of the process's first thread. */
static double init_end_ns(struct sw_decoder *decoder, const struct sw_member *member)
{
    const struct sw_thread *thread = member->info->threads;
    struct sw_chunk chunk = {0};
    double end_ns = NAN;
    bool begun = false;
    for (size_t c = 0; member->info->thread_count && c < SW_MIN(thread->chunk_count, CHUNKS_SEARCHED) && isnan(end_ns);
         c++) {
        sw_error_free(sw_decoder_read(decoder, member->process, &thread->chunks[c], &chunk));
        for (size_t i = 0; i < chunk.count && isnan(end_ns); i++) {
            const struct sw_shape *shape = &chunk.shapes[chunk.codes[i]];
            begun |= shape->kind == SW_COLL_BEGIN && shape->op == SW_COLL_INIT;
            if (begun && shape->kind == SW_COLL_END)
                end_ns = sw_clock_ns(&member->clock, chunk.times[i]);
        }
    }
    sw_chunk_release(&chunk);
    return end_ns;
}

void sw_align_starts(struct sw_roster *roster, bool by_wall_clocks)
{
    struct sw_decoder *decoder = sw_decoder_new(1);
    SW_AUTOFREE double *shifts = sw_calloc(roster->hosts.keys.count, sizeof *shifts);
    size_t hosts = 0; /* they are numbered in the order of their first members */
    const struct sw_member *first = &roster->members.at[0];
    double first_init_ns = init_end_ns(decoder, first);
    SW_EACH (member, roster->members) {
        if (member->host < hosts)
            continue;
        bool anchored = by_wall_clocks && member->info->epoch_ns && first->info->epoch_ns;
        double by_anchor_ns = anchored ? (double)((long double)member->info->epoch_ns - first->info->epoch_ns) : 0;
        double by_init_ns = member->info->job == first->info->job ? first_init_ns - init_end_ns(decoder, member) : NAN;
        shifts[hosts++] =
            fabs(by_init_ns - by_anchor_ns) > (by_wall_clocks ? INIT_SPREAD_NS : 0) ? by_init_ns : by_anchor_ns;
    }
    SW_EACH (member, roster->members)
        member->clock.offset_ns += shifts[member->host];

    sw_decoder_free(decoder);
}
