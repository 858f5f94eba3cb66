#include "causes/claims.h"

#include "causes/rates.h"

static void push(sw_claim_heap *heap, struct sw_claim claim)
{
    SW_RESERVE(*heap, heap->count + 1);
    size_t i = heap->count++;
    for (; i && heap->at[(i - 1) / 2].key < claim.key; i = (i - 1) / 2)
        heap->at[i] = heap->at[(i - 1) / 2];
    heap->at[i] = claim;
}

static struct sw_claim pop(sw_claim_heap *heap)
{
    struct sw_claim top = heap->at[0], last = heap->at[--heap->count];
    size_t i = 0;
    for (size_t child; (child = 2 * i + 1) < heap->count; i = child) {
        child += child + 1 < heap->count && heap->at[child + 1].key > heap->at[child].key;
        if (heap->at[child].key <= last.key)
            break;
        heap->at[i] = heap->at[child];
    }
    heap->at[i] = last;
    return top;
}

void sw_claims_add(struct sw_claims *claims, double start_ns, const double *rates, size_t width, double spread)
{
    SW_EXTEND(claims->pool, width);
    if (spread > 0)
        push(&claims->by_spread, (struct sw_claim){spread, start_ns});
    /* All who wait for one rank in a collective tend to have the same start. */
    if (!claims->by_start.count || claims->by_start.at[0].start_ns != start_ns) {
        size_t place = claims->unused.count ? claims->unused.at[--claims->unused.count] : claims->pool.count;
        SW_EXTEND(claims->pool, place + width);
        push(&claims->by_start, (struct sw_claim){start_ns, start_ns, place});
        memcpy(claims->pool.at + place, rates, width * sizeof *rates);
    } else {
        sw_rates_add(claims->pool.at + claims->by_start.at[0].rates, rates, 1, width);
    }
    sw_rates_add(claims->pool.at, rates, 1, width);
}

/* An expired spread stays in its heap until it comes to the top, or until such ones are most of it. */
static void expire_spreads(struct sw_claims *claims, double enter_ns)
{
    sw_claim_heap *heap = &claims->by_spread;
    while (heap->count && heap->at[0].start_ns >= enter_ns)
        pop(heap);
    if (heap->count <= claims->purge_at)
        return;
    size_t count = heap->count;
    heap->count = 0;
    for (size_t i = 0; i < count; i++)
        if (heap->at[i].start_ns < enter_ns)
            push(heap, heap->at[i]);
    claims->purge_at = 2 * heap->count + 16;
}

void sw_claims_drop(struct sw_claims *claims, double enter_ns, size_t width)
{
    while (claims->by_start.count && claims->by_start.at[0].start_ns >= enter_ns) {
        size_t place = *SW_PUSH(claims->unused) = pop(&claims->by_start).rates;
        for (size_t k = 0; k < width; k++) {
            double rest = claims->pool.at[k] - claims->pool.at[place + k];
            claims->pool.at[k] =
                claims->by_start.count && rest > 1e-12 * claims->pool.at[k] ? rest : 0; /* not rounding */
        }
    }
    expire_spreads(claims, enter_ns);
}

void sw_claims_release(struct sw_claims *claims)
{
    SW_FREE(claims->by_start.at, claims->by_spread.at, claims->pool.at, claims->unused.at);
}
