/* Hand-overs of a window's locks: for each call made under a lock, the last conflicting release that began
 * while the call lasted. */
#include "replay/state.h"

/* Besides targets and SW_ANY (a lock on all of them), releases are kept for "whichever target". */
enum { ANY_ONE_TARGET = -2 };

static double due_ns(const struct sw_lock_mail *mail)
{
    return mail->transfer == SW_NONE ? mail->site.enter_ns : mail->site.leave_ns;
}

static int by_due_time(const void *left, const void *right)
{
    const struct sw_lock_mail *a = left, *b = right;
    if (due_ns(a) != due_ns(b))
        return SW_ORDER(due_ns(a), due_ns(b));
    if ((a->transfer == SW_NONE) != (b->transfer == SW_NONE))
        return a->transfer == SW_NONE ? 1 : -1;
    return SW_ORDER(a->site.location, b->site.location);
}

static void remember(struct sw_worker *worker, const struct sw_lock_mail *release, int32_t target)
{
    struct sw_map_entry *entry =
        sw_map_put(&worker->release_numbers, sw_pair(release->comm, (uint32_t)target), release->exclusive);
    if (!entry->value) {
        SW_EXTEND(worker->releases, worker->releases.count + 1);
        entry->value = worker->releases.count;
    }
    worker->releases.at[entry->value - 1] = release->site;
}

static void consider(const struct sw_worker *worker, const struct sw_lock_mail *call, int32_t target, bool exclusive,
                     struct sw_site *last)
{
    uint64_t found = sw_map_get(&worker->release_numbers, sw_pair(call->comm, (uint32_t)target), exclusive);
    const struct sw_site *release = found ? &worker->releases.at[found - 1] : NULL;
    if (release && release->enter_ns > call->site.enter_ns &&
        (last->location < 0 || release->enter_ns > last->enter_ns))
        *last = *release;
}

void sw_answer_locks(struct sw_worker *worker, double frontier_ns)
{
    SW_SORT(worker->locks, by_due_time);
    size_t done = 0;
    for (; done < worker->locks.count && due_ns(&worker->locks.at[done]) < frontier_ns; done++) {
        const struct sw_lock_mail *mail = &worker->locks.at[done];
        if (mail->transfer == SW_NONE) {
            remember(worker, mail, mail->target);
            remember(worker, mail, ANY_ONE_TARGET);
            continue;
        }
        struct sw_site last = SW_NO_SITE;
        consider(worker, mail, mail->target == SW_ANY ? ANY_ONE_TARGET : mail->target, true, &last);
        if (mail->exclusive) {
            consider(worker, mail, mail->target, false, &last);
            consider(worker, mail, SW_ANY, false, &last);
        }
        sw_mail_answer(worker, mail->member, mail->transfer, &last);
    }
    SW_SHIFT(worker->locks, done);
}
