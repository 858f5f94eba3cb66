#include "analysis/traffic.h"

#include <math.h>

#include "report/json.h"
#include "util/map.h"

/* Ranks are put in groups until the matrix has at most MOST_PAIRS. A run of more than MOST_PEERS ranks starts so. */
enum { MOST_PAIRS = 1 << 14, MOST_PEERS = 1 << 12, FIRST_BITS = 4 };
/* A message's class is the exponent of its size as a double. Waits have one of their own. */
enum { CLASS_BITS = 11, CLASS_MASK = (1 << CLASS_BITS) - 1, ONE_BYTE = 1023, WAITS = 1, SIZES = 65 };

struct tally {
    uint64_t key; /* the peer's group plus 1, and the class; 0 if free */
    uint64_t count;
    double sum; /* of bytes, or of nanoseconds */
};

/* A hash table in which the first place tried is mostly the right one. */
struct row {
    struct tally *tallies;
    uint32_t bits, used;
};

struct sw_traffic {
    const struct sw_roster *roster;
    uint32_t ranks, shift;
    struct row *rows; /* by location */
};

struct pair {
    uint32_t from, to;
    double messages, bytes, wait_ns;
};

typedef SW_VEC(struct pair) pair_list;

struct sw_traffic *sw_traffic_new(const struct sw_roster *roster)
{
    struct sw_traffic *traffic = SW_NEW(struct sw_traffic);
    *traffic = (struct sw_traffic){roster, .rows = sw_calloc(roster->locations.count, sizeof(struct row))};
    SW_EACH (member, roster->members)
        traffic->ranks = SW_MAX(traffic->ranks, (uint32_t)member->rank + 1);
    SW_EACH (job, roster->jobs)
        traffic->ranks = SW_MAX(traffic->ranks, (uint32_t)job->first_rank + job->size);
    while (traffic->ranks > (uint64_t)MOST_PEERS << traffic->shift)
        traffic->shift++;
    return traffic;
}

void sw_traffic_free(struct sw_traffic *traffic)
{
    if (!traffic)
        return;
    for (size_t i = 0; i < traffic->roster->locations.count; i++)
        free(traffic->rows[i].tallies);
    SW_FREE(traffic->rows, traffic);
}

/* An unknown peer, -1, gets the group 0. The top bit keeps its key from being 0. */
static inline uint64_t key_of(int32_t rank, uint32_t shift, uint64_t class)
{
    return 1U << 31 | (uint32_t)((rank >> shift) + 1) << CLASS_BITS | class;
}

static int32_t group_of(const struct tally *tally) { return (int32_t)((tally->key & INT32_MAX) >> CLASS_BITS) - 1; }
static size_t capacity_of(const struct row *row) { return row->tallies ? (size_t)1 << row->bits : 0; }
static inline size_t home_of(uint64_t key, uint32_t bits) { return key * 0x9e3779b97f4a7c15 >> (64 - bits); }

static struct tally *place_of(const struct row *row, uint64_t key)
{
    size_t i = home_of(key, row->bits);
    while (row->tallies[i].key && row->tallies[i].key != key)
        i = (i + 1) & (capacity_of(row) - 1);
    return &row->tallies[i];
}

static void grow(struct row *row)
{
    struct row old = *row;
    row->bits = old.tallies ? old.bits + 1 : FIRST_BITS;
    row->tallies = sw_calloc((size_t)1 << row->bits, sizeof *row->tallies);
    for (size_t i = 0; i < capacity_of(&old); i++)
        if (old.tallies[i].key)
            *place_of(row, old.tallies[i].key) = old.tallies[i];
    free(old.tallies);
}

static __attribute__((noinline)) struct tally *find(struct row *row, uint64_t key)
{
    if (2 * row->used >= capacity_of(row))
        grow(row);
    struct tally *tally = place_of(row, key);
    row->used += !tally->key;
    tally->key = key;
    return tally;
}

static inline void add(struct row *row, uint64_t key, double amount, uint32_t count)
{
    struct tally *tally = &row->tallies[home_of(key, row->bits)];
    if (SW_UNLIKELY(tally->key != key))
        tally = find(row, key);
    tally->count += count;
    tally->sum += amount * count;
}

static inline struct row *row_of(struct sw_traffic *traffic, int32_t location)
{
    struct row *row = &traffic->rows[location];
    if (SW_UNLIKELY(!row->tallies))
        grow(row);
    return row;
}

void sw_traffic_add_sends(struct sw_traffic *traffic, int32_t location, int32_t peer_rank, double bytes, uint32_t count)
{
    uint64_t bits;
    memcpy(&bits, &bytes, sizeof bits);
    add(row_of(traffic, location), key_of(peer_rank, traffic->shift, bits >> 52), bytes, count);
}

static int32_t rank_of(const struct sw_roster *roster, size_t location)
{
    return roster->members.at[roster->locations.at[location].member].rank;
}

void sw_traffic_add_wait(struct sw_traffic *traffic, const struct sw_wait *wait)
{
    const struct sw_roster *roster = traffic->roster;
    if ((uint32_t)wait->cause.location < roster->locations.count &&
        roster->locations.at[wait->cause.location].member != roster->locations.at[wait->call.location].member)
        add(row_of(traffic, wait->call.location),
            key_of(rank_of(roster, (size_t)wait->cause.location), traffic->shift, WAITS), wait->ns, 1);
}

json_t *sw_traffic_export(const struct sw_traffic *traffic, uint32_t location)
{
    const struct row *row = &traffic->rows[location];
    json_t *sums = json_array();
    for (const struct tally *tally = row->tallies; tally != row->tallies + capacity_of(row); tally++)
        if (tally->key)
            json_array_append_new(sums,
                                  json_pack("[IIf]", (json_int_t)tally->key, (json_int_t)tally->count, tally->sum));
    return sums;
}

void sw_traffic_import(struct sw_traffic *traffic, uint32_t location, const json_t *sums)
{
    size_t i;
    json_t *sum;
    json_array_foreach (sums, i, sum) {
        struct tally *tally = find(&traffic->rows[location], (uint64_t)json_integer_value(json_array_get(sum, 0)));
        tally->count += (uint64_t)json_integer_value(json_array_get(sum, 1));
        tally->sum += json_number_value(json_array_get(sum, 2));
    }
}

/* Sums the tallies for groups of 2^shift ranks. False if there are too many pairs. Whole numbers make the sums
 * independent of the order. */
static bool collect_pairs(const struct sw_traffic *traffic, uint32_t shift, pair_list *pairs)
{
    struct sw_map numbers = {0};
    pairs->count = 0;
    for (size_t i = 0; i < traffic->roster->locations.count && pairs->count <= MOST_PAIRS; i++) {
        const struct row *row = &traffic->rows[i];
        uint32_t own = (uint32_t)rank_of(traffic->roster, i) >> shift;
        for (const struct tally *tally = row->tallies; tally != row->tallies + capacity_of(row); tally++) {
            if (!tally->key || group_of(tally) < 0)
                continue;
            uint32_t peer = (uint32_t)group_of(tally) >> (shift - traffic->shift);
            bool waits = (tally->key & CLASS_MASK) == WAITS;
            struct sw_map_entry *entry = sw_map_put(&numbers, waits ? peer : own, waits ? own : peer);
            if (!entry->value) {
                *SW_PUSH(*pairs) = (struct pair){(uint32_t)entry->a, (uint32_t)entry->b};
                entry->value = pairs->count;
            }
            struct pair *pair = &pairs->at[entry->value - 1];
            pair->messages += waits ? 0 : (double)tally->count;
            *(waits ? &pair->wait_ns : &pair->bytes) += round(tally->sum);
        }
    }
    sw_map_release(&numbers);
    return pairs->count <= MOST_PAIRS;
}

static int by_ranks(const void *left, const void *right)
{
    const struct pair *a = left, *b = right;
    return SW_ORDER(sw_pair(a->from, a->to), sw_pair(b->from, b->to));
}

static json_t *describe_sizes(const struct sw_traffic *traffic)
{
    double messages[SIZES] = {0}, bytes[SIZES] = {0};
    for (const struct row *row = traffic->rows; row < traffic->rows + traffic->roster->locations.count; row++)
        for (const struct tally *tally = row->tallies; tally != row->tallies + capacity_of(row); tally++) {
            size_t class = tally->key & CLASS_MASK;
            size_t size = class < ONE_BYTE ? 0 : SW_MIN(class - ONE_BYTE + 1, SIZES - 1);
            messages[size] += class == WAITS ? 0 : (double)tally->count;
            bytes[size] += class == WAITS ? 0 : tally->sum;
        }
    json_t *sizes = json_array();
    for (int size = 0; size < SIZES; size++)
        if (messages[size] > 0)
            json_array_append_new(
                sizes, json_pack("{s:o, s:o, s:o, s:o}", "from_bytes", sw_json_number(size ? ldexp(1, size - 1) : 0),
                                 "to_bytes", sw_json_number(ldexp(1, size)), "messages", sw_json_number(messages[size]),
                                 "bytes", sw_json_number(bytes[size])));
    return sizes;
}

json_t *sw_traffic_describe(const struct sw_traffic *traffic)
{
    pair_list pairs = {0};
    uint32_t shift = traffic->shift;
    while (!collect_pairs(traffic, shift, &pairs))
        shift++;
    SW_SORT(pairs, by_ranks);
    json_t *from = json_array(), *to = json_array(), *messages = json_array(), *bytes = json_array(),
           *waits = json_array(), *sizes = describe_sizes(traffic);
    SW_EACH (pair, pairs) {
        json_array_append_new(from, json_integer(pair->from << shift));
        json_array_append_new(to, json_integer(pair->to << shift));
        json_array_append_new(messages, sw_json_number(pair->messages));
        json_array_append_new(bytes, sw_json_number(pair->bytes));
        json_array_append_new(waits, sw_json_number(pair->wait_ns));
    }
    bool any = pairs.count || json_array_size(sizes);
    json_t *all = json_pack("{s:i, s:i, s:{s:o, s:o, s:o, s:o, s:o}, s:o}", "ranks", (int)traffic->ranks, "group",
                            1 << shift, "pairs", "from", from, "to", to, "messages", messages, "bytes", bytes,
                            "wait_ns", waits, "sizes", sizes);
    free(pairs.at);
    if (!any)
        json_decref(all);
    return any ? all : NULL;
}
