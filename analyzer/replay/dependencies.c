/* Notes what a call needed from the other members of a collective, for the replay on an ideal network. */
#include "replay/state.h"

/* Whom a member needs: all (-1), the one that it awaited, or only itself. */
static int32_t partner_of(const struct sw_location *location, const struct sw_meeting *record)
{
    bool needs_some = (record->op >= SW_COLL_BCAST && record->op <= SW_COLL_SCATTERV) ||
                      (record->op >= SW_COLL_SCAN && record->op <= SW_COLL_NEIGHBOR);
    if (record->awaited.location < 0 || record->awaited.time_ns > record->end_ns)
        return location->index;
    return needs_some || record->last.time_ns > record->end_ns ? record->awaited.location : -1;
}

void sw_note_meeting(struct sw_location *location, const struct sw_call *call, const struct sw_step *step)
{
    const struct sw_attendance *attendance = &location->actor->attendances.at[step->ref];
    const struct sw_meeting *record = &attendance->record;
    bool arrives = step->kind == SW_STEP_ARRIVE;
    if (attendance->number >= 0)
        *SW_PUSH(location->timeline.dependencies) =
            (struct sw_dependency){call->work_ns,
                                   call->leave_ns,
                                   (uint64_t)attendance->number,
                                   call->sends,
                                   (uint32_t)record->comm,
                                   arrives ? -1 : partner_of(location, record),
                                   arrives ? SW_DEPENDENCY_ARRIVE : SW_DEPENDENCY_DEPART};
}
