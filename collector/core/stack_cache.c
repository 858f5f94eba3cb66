/* A thread's known stacks, found by call site and stack pointer and confirmed by their checks. The cache has a
 * fixed size and starts afresh when it is full. */
#include <inttypes.h>
#include <stdio.h>

#include "core/core.h"
#include "core/stack.h"
#include "launch/settings.h"

enum { BUCKET_BITS = 10, ARENA_BYTES = 192 << 10, LONGEST_CHAIN = 64 };

struct entry {
    struct entry *next;
    uintptr_t frame, limit;
    const struct swc_region *region;
    uint32_t scope, path, check_count;
    uint32_t shared;                           /* how many of its first checks the next has too */
    uintptr_t first_function, return_slots[2]; /* see swc_stack */
    struct swc_check checks[];
};

struct swc_stack_cache {
    uint32_t epoch;
    bool in_hidden_call; /* as of the events written so far */
    size_t used;
    _Alignas(struct entry) char unwound[sizeof(struct entry)]; /* the result of the last miss, without checks */
    struct entry *buckets[1 << BUCKET_BITS];
    struct swc_stack stack;
    struct swc_place places[SWC_MAX_FRAMES];
    _Alignas(struct entry) char arena[ARENA_BYTES];
};

static bool checking;
static uint64_t hits, misses, mismatches; /* counted only when checking */

void swc_stack_start(void)
{
    const char *setting = getenv(SW_ENV_CHECK_STACKS);
    checking = setting && strcmp(setting, "1") == 0;
}

static void report_count(const char *key, const uint64_t *count)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRIu64, __atomic_load_n(count, __ATOMIC_RELAXED));
    swc_output_define((struct sw_def){SW_DEF_FACT, .fact = {key, text}});
}

void swc_stack_report(void)
{
    if (checking) {
        report_count("stack_cache_hits", &hits);
        report_count("stack_cache_misses", &misses);
        report_count("stack_cache_mismatches", &mismatches);
    }
}

struct swc_stack_cache *swc_stack_cache_new(void) { return swc_pages_new(sizeof(struct swc_stack_cache)); }

void swc_stack_cache_free(struct swc_stack_cache *cache) { swc_pages_free(cache, sizeof *cache); }

static void clear(struct swc_stack_cache *cache)
{
    memset(cache->buckets, 0, sizeof cache->buckets);
    cache->used = 0;
}

static void remember(struct swc_stack_cache *cache, struct entry **bucket, const struct entry *key)
{
    size_t checks_size = key->check_count * sizeof(struct swc_check);
    if (cache->used + sizeof *key + checks_size > sizeof cache->arena)
        clear(cache);
    struct entry *entry = (struct entry *)(cache->arena + cache->used);
    cache->used += sizeof *key + checks_size;
    *entry = *key;
    entry->next = *bucket;
    memcpy(entry->checks, cache->stack.checks, checks_size);
    while (entry->next && entry->shared < SW_MIN(entry->check_count, entry->next->check_count) &&
           memcmp(&entry->checks[entry->shared], &entry->next->checks[entry->shared], sizeof *entry->checks) == 0)
        entry->shared++;
    *bucket = entry;
    for (int length = 1; entry->next; entry = entry->next)
        if (++length > LONGEST_CHAIN) {
            entry->next = NULL;
            break;
        }
}

static inline struct entry **bucket_of(const struct swc_recorder *thread)
{
    uintptr_t frame = thread->frame, site = SWC_KNOWN_FRAMES ? ((const uintptr_t *)frame)[1] : 0;
    uint64_t key = site ^ frame << 13 ^ (uint64_t)thread->scope.path << 40;
    return &thread->stacks->buckets[key * 0x9e3779b97f4a7c15 >> (64 - BUCKET_BITS)];
}

/* `hit` is the entry to be tested, or NULL after a miss. */
__attribute__((noinline)) static const struct entry *unwind(struct swc_recorder *thread, struct swc_region *region,
                                                            const struct entry *hit)
{
    SWC_KEEP_ERRNO;
    struct swc_stack_cache *cache = thread->stacks;
    const struct swc_stack *stack = &cache->stack;
    uint32_t epoch = __atomic_load_n(&swc_module_epoch, __ATOMIC_RELAXED);
    swc_scopes_unwind(thread, swc_unwind, &cache->stack);
    struct entry *found = (struct entry *)cache->unwound;
    *found = (struct entry){.frame = thread->frame,
                            .limit = thread->scope.limit,
                            .region = region,
                            .scope = thread->scope.path,
                            .path = swc_path_of_stack(thread->scope.path, stack, region, cache->places),
                            .check_count = (uint32_t)stack->check_count,
                            .first_function = stack->first_function,
                            .return_slots = {stack->return_slots[0], stack->return_slots[1]}};
    if (checking) {
        __atomic_add_fetch(hit ? &hits : &misses, 1, __ATOMIC_RELAXED);
        __atomic_add_fetch(&mismatches, hit && hit->path != found->path, __ATOMIC_RELAXED);
    }
    if (cache->epoch != epoch)
        clear(cache);
    cache->epoch = epoch;
    if (!hit && stack->checkable)
        remember(cache, bucket_of(thread), found);
    return found;
}

/* Stops at the first difference: only the checks before one prove that its slot is still part of the stack. */
static inline uint32_t count_holding(const struct entry *entry, uint32_t known)
{
    const struct swc_check *check = entry->checks + known, *end = entry->checks + entry->check_count;
    for (; check < end; check++)
        if (*check->slot != check->value)
            break;
    return (uint32_t)(check - entry->checks);
}

/* Stacks of one call site differ far out, so each goes on from what the one before has shown. */
SWC_INLINE const struct entry *look_up(struct swc_recorder *thread, struct swc_region *region)
{
    uint32_t holding = 0;
    if (SW_LIKELY(thread->stacks->epoch == __atomic_load_n(&swc_module_epoch, __ATOMIC_RELAXED)))
        for (const struct entry *entry = *bucket_of(thread); entry; entry = entry->next) {
            if (entry->frame == thread->frame && entry->region == region && entry->scope == thread->scope.path &&
                entry->limit == thread->scope.limit && (holding = count_holding(entry, holding)) == entry->check_count)
                return SW_UNLIKELY(checking) ? unwind(thread, region, entry) : entry;
            holding = SW_MIN(holding, entry->shared);
        }
    return unwind(thread, region, NULL);
}

/* The calls of a team or a thread that is recorded must all be there, since they are paired by counting. */
__attribute__((noinline)) static bool is_hidden(struct swc_recorder *thread, const struct swc_region *region)
{
    swc_scopes_settle(thread);
    return thread->scope.tag & SWC_SCOPE_OFF && region && region->paradigm != SW_PARADIGM_OPENMP &&
           region->paradigm != SW_PARADIGM_PTHREAD;
}

static bool some_are_hidden;

uint32_t swc_stack_path(struct swc_recorder *thread, struct swc_region *region)
{
    if (SW_UNLIKELY(__atomic_load_n(&swc_recording_off, __ATOMIC_RELAXED) |
                    (thread->scope.tag & (SWC_SCOPE_OFF | SWC_SCOPE_ENDED))) &&
        is_hidden(thread, region)) {
        __atomic_store_n(&some_are_hidden, true, __ATOMIC_RELAXED);
        return SWC_HIDDEN_PATH;
    }
    return look_up(thread, region)->path;
}

struct swc_scope swc_stack_scope(struct swc_recorder *thread, struct swc_region *region, uintptr_t helper)
{
    const struct entry *entry = look_up(thread, region);
    uintptr_t limit = entry->return_slots[helper && entry->first_function == helper];
    return (struct swc_scope){limit ? limit : thread->scope.limit, entry->path};
}

size_t swc_stack_drop_hidden(struct swc_stack_cache *cache, struct sw_event *events, size_t count)
{
    if (SW_LIKELY(!__atomic_load_n(&some_are_hidden, __ATOMIC_RELAXED)))
        return count;
    struct sw_event *kept = events;
    for (const struct sw_event *event = events; event < events + count; event++) {
        unsigned kind = event->shape.kind;
        bool hidden = (kind == SW_ENTER || kind == SW_POLL_BEGIN || kind == SW_POLL_END)
                          ? event->shape.id == SWC_HIDDEN_PATH
                          : cache->in_hidden_call && (kind == SW_LEAVE || kind == SW_IO || kind == SW_PROBE);
        if (kind == SW_ENTER || kind == SW_LEAVE)
            cache->in_hidden_call = kind == SW_ENTER && hidden;
        if (!hidden)
            *kept++ = *event;
    }
    return (size_t)(kept - events);
}
