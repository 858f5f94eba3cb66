/* The forward step of the controlled logical clock. A receive that comes before its send jumps to the send's
 * time. Later events of its location move with it, by an amount that fades (SW_CLOCK_DECAY), and may make other
 * locations jump in turn. */
#include <math.h>

#include "clock/steps.h"

/* Each sweep follows at least one more step of a chain of jumps. Only a trace whose messages form a cycle needs
 * endlessly many. */
enum { MOST_SWEEPS = 64 };

/* Rounding in a fitted clock is no violation. */
#define TOLERANCE_NS 0.01

/* The index of the first jump after that time. */
static size_t first_after(const struct sw_jumps *jumps, double time_ns)
{
    size_t low = 0, high = jumps->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (jumps->at[middle].time_ns > time_ns)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static double corrected(const struct sw_jumps *jumps, double time_ns)
{
    size_t next = first_after(jumps, time_ns);
    return next ? sw_after_jump(jumps->at[next - 1].level, time_ns) : time_ns;
}

/* Inserts the jump in place of the ones from its time on that it exceeds. */
static void insert(struct sw_jumps *jumps, struct sw_jump jump)
{
    size_t first = first_after(jumps, jump.time_ns), end = first;
    first -= first && jumps->at[first - 1].time_ns == jump.time_ns;
    while (end < jumps->count && jumps->at[end].level <= jump.level)
        end++;
    SW_RESERVE(*jumps, jumps->count + 1);
    memmove(jumps->at + first + 1, jumps->at + end, (jumps->count - end) * sizeof jump);
    jumps->at[first] = jump;
    jumps->count = jumps->count + 1 - (end - first);
}

static bool sweep(struct sw_logical_clock *clock)
{
    bool jumped = false;
    SW_EACH (edge, clock->window) {
        double sent_ns = corrected(&clock->jumps[edge->from], edge->from_ns);
        if (corrected(&clock->jumps[edge->to], edge->to_ns) >= sent_ns - TOLERANCE_NS)
            continue;
        insert(&clock->jumps[edge->to],
               (struct sw_jump){edge->to_ns, sent_ns - edge->to_ns + SW_CLOCK_DECAY * edge->to_ns});
        jumped = true;
    }
    return jumped;
}

static int by_start(const void *left, const void *right)
{
    const struct sw_edge *a = left, *b = right;
    if (a->from_ns != b->from_ns)
        return SW_ORDER(a->from_ns, b->from_ns);
    return a->to_ns != b->to_ns ? SW_ORDER(a->to_ns, b->to_ns)
                                : SW_ORDER(sw_pair(a->from, a->to), sw_pair(b->from, b->to));
}

static bool any_violation(const struct sw_logical_clock *clock)
{
    SW_EACH (edge, clock->window)
        if (corrected(&clock->jumps[edge->to], edge->to_ns) <
            corrected(&clock->jumps[edge->from], edge->from_ns) - TOLERANCE_NS)
            return true;
    return false;
}

/* Edges stay for one more round, since a jump found then may lie just before them. */
void sw_logical_clock_add(struct sw_logical_clock *clock, const sw_edges *edges, double settled_ns)
{
    if (!clock->jumps)
        clock->jumps = sw_calloc(clock->roster->locations.count, sizeof *clock->jumps);
    SW_EACH (edge, *edges)
        *SW_PUSH(clock->window) = *edge;
    if (any_violation(clock)) {
        SW_SORT(clock->window, by_start);
        for (int sweeps = 0; sweeps < MOST_SWEEPS && sweep(clock);)
            sweeps++;
    }
    size_t kept = 0;
    SW_EACH (edge, clock->window)
        if (edge->from_ns >= clock->settled_ns)
            clock->window.at[kept++] = *edge;
    clock->window.count = kept;
    clock->settled_ns = settled_ns;
}

void sw_logical_clock_apply(struct sw_logical_clock *clock, struct sw_correction *out)
{
    for (size_t i = 0; clock->jumps && i < clock->roster->locations.count; i++) {
        clock->roster->locations.at[i].jumps = clock->jumps[i];
        out->repairs += clock->jumps[i].count;
        SW_EACH (jump, clock->jumps[i])
            out->largest_repair_ns =
                fmax(out->largest_repair_ns, sw_after_jump(jump->level, jump->time_ns) - jump->time_ns);
    }
    SW_FREE(clock->jumps, clock->window.at);
}
