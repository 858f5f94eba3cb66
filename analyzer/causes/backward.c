/* The backward pass: visits each wait after all those that it helped to cause, and follows the critical path. */
#include <math.h>

#include "causes/claims.h"
#include "causes/state.h"

/* The report asks for the root causes of this many of the largest pairs of metric and call path. */
enum { OWN_CLASSES = 12 };

struct ledger {
    struct sw_claims claims;
    SW_VEC(double *) rows; /* by slot, each by part and class; NULL until charged */
    SW_VEC(double) critical_ns;
};

struct pass {
    struct sw_causes *causes;
    struct ledger *ledgers; /* by location */
    SW_VEC(struct sw_wait_class) classes;
    struct sw_map class_numbers; /* by metric and node: index + 1 */
    double *costs, *rates;       /* scratch, by class */
    struct sw_leg *legs;         /* by job: where its critical path is */
};

static int by_size(const void *left, const void *right)
{
    const struct sw_class_total *a = left, *b = right;
    if (a->ns != b->ns)
        return SW_ORDER(b->ns, a->ns);
    return SW_ORDER(sw_pair(a->of.metric, a->of.node), sw_pair(b->of.metric, b->of.node));
}

static void choose_classes(struct pass *pass)
{
    SW_SORT(pass->causes->totals, by_size);
    for (size_t i = 0; i < pass->causes->totals.count; i++) {
        struct sw_wait_class of = pass->causes->totals.at[i].of;
        struct sw_wait_class class = {of.metric, i < OWN_CLASSES ? of.node : SW_NONE};
        uint64_t number = sw_map_get(&pass->class_numbers, class.metric, class.node);
        if (!number) {
            *SW_PUSH(pass->classes) = class;
            number = sw_map_put(&pass->class_numbers, class.metric, class.node)->value = pass->classes.count;
        }
        sw_map_put(&pass->class_numbers, of.metric, of.node)->value = number;
    }
}

static double *row_of(struct pass *pass, uint32_t location, uint32_t slot)
{
    struct ledger *ledger = &pass->ledgers[location];
    SW_EXTEND(ledger->rows, (size_t)slot + 1);
    if (!ledger->rows.at[slot])
        ledger->rows.at[slot] = sw_calloc(SW_PART_OF_WAIT_END * pass->classes.count, sizeof(double));
    return ledger->rows.at[slot];
}

static uint32_t node_of(const struct pass *pass, uint32_t location, uint32_t slot)
{
    return pass->causes->followers[location].track.timeline->slots.at[slot].node;
}

/* Splits the wait, and what it cost later waits (`costs`), between the cause's delays and its own waits.
 * Returns the part that goes to those waits. */
static double blame(struct pass *pass, const struct sw_link *link, size_t class)
{
    size_t classes = pass->classes.count;
    double excess_ns = link->cause_waits_ns;
    for (size_t i = 0; i < link->delays; i++)
        excess_ns += link->shares[i].ns;
    if (excess_ns <= 0)
        return 0;
    bool between_two = pass->causes->kinds[link->metric].between_two;
    double scale = between_two ? fmin(link->ns / excess_ns, 1) : link->ns / excess_ns;
    for (size_t k = 0; k < classes; k++)
        pass->rates[k] = pass->costs[k] / excess_ns;
    for (const struct sw_share *delay = link->shares; delay < link->shares + link->delays; delay++) {
        double *row = row_of(pass, link->cause, delay->slot);
        row[SW_PART_SHORT_TERM * classes + class] += scale * delay->ns;
        for (size_t k = 0; k < classes; k++)
            row[SW_PART_LONG_TERM * classes + k] += pass->rates[k] * delay->ns;
    }
    struct sw_claims *claims = &pass->ledgers[link->cause].claims;
    sw_claims_expire(claims, link->cause_enter_ns, classes);
    pass->rates[class] += scale;
    if (link->cause_waits_ns > 0)
        sw_claims_add(claims, link->cause_start_ns, pass->rates, classes, between_two && !link->aside ? scale : 0);
    return scale * link->cause_waits_ns;
}

static void settle_wait(struct pass *pass, const struct sw_link *link)
{
    size_t classes = pass->classes.count;
    size_t class = sw_map_get(&pass->class_numbers, link->metric, node_of(pass, link->location, link->slot)) - 1;
    struct sw_claims *claims = &pass->ledgers[link->location].claims;
    sw_claims_expire(claims, link->enter_ns, classes);
    const double *rates = sw_claims_rates(claims);
    for (size_t k = 0; k < classes; k++)
        pass->costs[k] = rates ? rates[k] * link->own_ns : 0;
    double propagating_ns = sw_claims_largest_spread(claims) * link->own_ns;
    double indirect_ns = link->cause == SW_NONE ? 0 : fmin(blame(pass, link, class), link->ns);

    double *row = row_of(pass, link->location, link->slot) + class;
    row[SW_PART_INDIRECT * classes] += indirect_ns;
    row[SW_PART_DIRECT * classes] += link->ns - indirect_ns;
    row[SW_PART_PROPAGATING * classes] += propagating_ns;
    row[SW_PART_TERMINAL * classes] += link->ns - propagating_ns;
}

static void add_critical(struct pass *pass, size_t location, uint32_t slot, double ns)
{
    SW_EXTEND(pass->ledgers[location].critical_ns, (size_t)slot + 1);
    pass->ledgers[location].critical_ns.at[slot] += ns;
}

static uint32_t job_of(const struct pass *pass, size_t location)
{
    const struct sw_roster *roster = pass->causes->roster;
    return roster->members.at[roster->locations.at[location].member].info->job;
}

/* A job's path ends where MPI_Finalize is entered last; if it never is, with the last event. */
static void start_critical_paths(struct pass *pass)
{
    const struct sw_follower *followers = pass->causes->followers;
    SW_VEC(const struct sw_follower *) lasts = {0};
    for (size_t i = 0; i < pass->causes->roster->locations.count; i++) {
        SW_EXTEND(lasts, (size_t)job_of(pass, i) + 1);
        const struct sw_follower **last = &lasts.at[job_of(pass, i)], *other = &followers[i];
        if (!*last || (other->finalized != (*last)->finalized ? other->finalized : other->end_ns > (*last)->end_ns))
            *last = other;
    }
    SW_EACH (last, lasts) {
        pass->legs[last - lasts.at] = *last ? (*last)->end : (struct sw_leg){0};
        for (size_t i = 0; *last && i < (*last)->end_stretch.count; i++)
            add_critical(pass, (size_t)(*last - followers), (*last)->end_stretch.at[i].slot,
                         (*last)->end_stretch.at[i].ns);
    }
    free(lasts.at);
}

static struct sw_error *walk(struct pass *pass)
{
    start_critical_paths(pass);
    for (uint64_t number = pass->causes->links;; number--) {
        const void *record;
        SW_TRY(sw_spill_pop(&pass->causes->spill, &record));
        const struct sw_link *link = record;
        if (!link)
            return NULL;
        settle_wait(pass, link);
        struct sw_leg *leg = &pass->legs[job_of(pass, link->location)];
        if (number == leg->wait_link)
            *leg = (struct sw_leg){link->cause, number, link->cause_last_link};
        if (link->cause == leg->location && number <= leg->last_link)
            for (size_t i = link->delays; i < (size_t)link->delays + link->stretch; i++)
                add_critical(pass, link->cause, link->shares[i].slot, link->shares[i].ns);
    }
}

typedef void take_fn(void *context, const struct sw_cause_value *value);

static void report_location(const struct pass *pass, uint32_t location, take_fn *take, void *context)
{
    const struct ledger *ledger = &pass->ledgers[location];
    const struct sw_track *track = &pass->causes->followers[location].track;
    size_t classes = pass->classes.count;
    for (uint32_t slot = 0; slot < track->timeline->slots.count; slot++) {
        const double *row = slot < ledger->rows.count ? ledger->rows.at[slot] : NULL;
        uint32_t node = track->timeline->slots.at[slot].node, name = track->timeline->slots.at[slot].name;
        for (size_t i = 0; row && i < SW_PART_OF_WAIT_END * classes; i++)
            if (row[i] > 0)
                take(context, &(struct sw_cause_value){i / classes, pass->classes.at[i % classes], node, name, location,
                                                       row[i]});
        struct sw_wait_class none = {SW_NONE, SW_NONE};
        if (slot < ledger->critical_ns.count && ledger->critical_ns.at[slot] > 0)
            take(context, &(struct sw_cause_value){SW_PART_CRITICAL_PATH, none, node, name, location,
                                                   ledger->critical_ns.at[slot]});
        if (slot < track->waiting_ns.count && track->waiting_ns.at[slot] > 0)
            take(context,
                 &(struct sw_cause_value){SW_PART_WAITING, none, node, name, location, track->waiting_ns.at[slot]});
    }
}

struct sw_error *sw_causes_finish(struct sw_causes *causes, take_fn *take, void *context)
{
    size_t locations = causes->roster->locations.count;
    struct pass pass = {causes, sw_calloc(locations, sizeof *pass.ledgers)};
    pass.legs = sw_calloc(causes->roster->members.count, sizeof *pass.legs);
    choose_classes(&pass);
    pass.costs = sw_calloc(pass.classes.count, sizeof *pass.costs);
    pass.rates = sw_calloc(pass.classes.count, sizeof *pass.rates);
    struct sw_error *error = walk(&pass);
    for (uint32_t i = 0; i < locations; i++) {
        struct ledger *ledger = &pass.ledgers[i];
        if (!error)
            report_location(&pass, i, take, context);
        SW_EACH (row, ledger->rows)
            free(*row);
        sw_claims_release(&ledger->claims);
        SW_FREE(ledger->rows.at, ledger->critical_ns.at);
    }
    SW_FREE(pass.ledgers, pass.classes.at, pass.class_numbers.entries, pass.costs, pass.rates, pass.legs);
    return error;
}
