/* A location as the forward pass follows it: how far it has come, and where it last synchronised with whom. */
#ifndef SW_CAUSES_TRACK_H
#define SW_CAUSES_TRACK_H

#include "causes/log.h"
#include "replay/replay.h"
#include "util/map.h"

/* A call at which the location synchronised. What follows it starts at its end, with `tail_ns` of the call. */
struct sw_mark {
    double enter_ns, tail_ns;
    uint64_t epoch; /* 0: the start of the trace */
    uint32_t slot;
    bool before_waits; /* the call's own waits count as following it, as in an MPI_Sendrecv whose send was late */
};

/* One call can synchronise with the same partner twice, and both times count from the call before. */
struct sw_marks {
    struct sw_mark last, before;
};

struct sw_circle {
    uint32_t comm;
    uint32_t newer, older; /* by their last marks; plus 1 */
    struct sw_marks marks;
};

enum { SW_TEAM_LEVELS = 4 }; /* deeper teams count as this deep */

static inline uint8_t sw_team_level(const struct sw_slot *slot)
{
    return SW_MAX(SW_MIN(slot->level, SW_TEAM_LEVELS), 1);
}

/* The slots of a track's log: all waiting, that in teams, and then the location's. */
enum { SW_LOG_WAITING, SW_LOG_WAITING_IN_TEAMS, SW_LOG_FIRST_SLOT };

/* What a worker's tracks answer in. */
struct sw_slate {
    struct sw_sums sums;
    sw_amounts scratch;
};

/* Empties the slate, running the statement for each slot of the location that it may hold time for, with that time. It
 * counts only if it is above 0. */
#define SW_WIPE(slate, slot, ns, statement)                                                                            \
    do {                                                                                                               \
        struct sw_sums sums_ = (slate)->sums;                                                                          \
        (slate)->sums.touched.count = 0;                                                                               \
        for (size_t i_ = 0; i_ < sums_.touched.count; i_++) {                                                          \
            double ns = sw_sums_take(&sums_, sums_.touched.at[i_]);                                                    \
            uint32_t slot = SW_MAX(sums_.touched.at[i_], SW_LOG_FIRST_SLOT) - SW_LOG_FIRST_SLOT;                       \
            statement;                                                                                                 \
        }                                                                                                              \
    } while (0)

struct sw_track {
    struct sw_timeline *timeline;
    struct sw_slate *slate;
    struct sw_log log;
    size_t next_segment, tidy_at;
    double at_ns;

    bool in_mark; /* the log is at the entry of a marked call, */
    double mark_enter_ns, mark_leave_ns;
    sw_amounts mark_waits; /* whose waits are not in it yet */
    double waited_until_ns;
    SW_VEC(double) waiting_ns; /* by slot */

    /* What it has done since the last wait, less what has been taken: these amounts, and the log from there on. */
    sw_amounts stretch;
    uint64_t stretch_position;

    struct sw_mark start;
    struct sw_mark serial;                 /* the last join of an outermost team */
    struct sw_marks teams[SW_TEAM_LEVELS]; /* with all threads of its team at each level of nesting */
    struct sw_map partner_numbers;         /* by location: index + 1 */
    SW_VEC(struct sw_marks) partners;
    struct sw_map circle_numbers; /* likewise */
    SW_VEC(struct sw_circle) circles;
    uint32_t newest_circle; /* plus 1 */
};

void sw_track_init(struct sw_track *track, struct sw_timeline *timeline, struct sw_slate *slate);

/* Moves on to that time, if it has not passed it. */
void sw_track_advance(struct sw_track *track, double time_ns);
/* Moves on over the segments that end before that time, and frees what is no longer needed. */
void sw_track_settle(struct sw_track *track, double time_ns);

struct sw_waited {
    double ns, in_teams_ns;
};

/* Puts on the slate what the location has done since the mark, leaving out waits. */
struct sw_waited sw_track_since(struct sw_track *track, const struct sw_mark *mark);
/* Puts the stretch on the slate, and drops it. */
void sw_track_take_stretch(struct sw_track *track);

static inline void sw_track_drop_stretch(struct sw_track *track)
{
    track->stretch.count = 0;
    track->stretch_position = sw_log_end(&track->log);
}

/* Marks the call that the track has been advanced to, in `mark`, which is one of the track's own. */
void sw_track_mark(struct sw_track *track, const struct sw_site *call, double tail_ns, struct sw_mark *mark);
/* Notes a wait in that call, and returns the part of it that no other wait covers. */
double sw_track_wait(struct sw_track *track, const struct sw_wait *wait);

/* Adds time that no segment holds to the stretch. */
void sw_track_lengthen(struct sw_track *track, uint32_t slot, double ns);
/* What the location did between two times that it has passed, as far back as 64 segments. */
void sw_track_look_back(const struct sw_track *track, double from_ns, double until_ns, sw_amounts *out);

/* With whom a location synchronises. */
struct sw_company {
    int32_t other;  /* a location */
    int32_t comm;   /* as in sw_wait */
    unsigned level; /* of the team, from 1; 0 if the other is in another process */
    bool aside;     /* such synchronisations count only for each other */
};

/* Notes that it synchronises with them in the call that it has been advanced to. */
void sw_track_meet(struct sw_track *track, const struct sw_roster *roster, const struct sw_company *company,
                   const struct sw_site *call, double tail_ns);

struct sw_reunion {
    struct sw_waited waited;
    double start_ns; /* the calls entered after this count */
};

/* The same, but first does as sw_track_since() for its last synchronisation with the other location before this call.
 */
struct sw_reunion sw_track_meet_again(struct sw_track *track, const struct sw_roster *roster,
                                      const struct sw_company *company, const struct sw_site *call, double tail_ns,
                                      bool before_waits);

void sw_track_release(struct sw_track *track);

#endif
