/* Random access to a trace: events by position or time, their call stacks, the links between them, and searches.
 *
 * Times are nanoseconds from the start of the run. Ranks are those of the report: world ranks, with later jobs and
 * then processes without MPI continuing the numbering. A browser is for one thread at a time; several may share a
 * trace. Strings last as long as the browser. */
#ifndef STALLWATCH_BROWSE_H
#define STALLWATCH_BROWSE_H

#include "stallwatch/reader.h"

SW_BEGIN_DECLS

struct sw_browser;
struct sw_search;

/* An event: locations are the threads of all processes, and both they and their events count from 0. */
struct sw_ref {
    uint64_t location, position;
};

struct sw_location_info {
    const char *host, *name;
    uint64_t event_count;
    int64_t first_ns, last_ns;
    int32_t rank, thread;
    uint64_t reserved[4];
};

struct sw_record {
    struct sw_ref ref;
    int64_t time_ns;
    int64_t enter_ns, leave_ns; /* of the innermost region that the event is in, begins or ends; -1 if unknown */
    uint64_t size, aux;         /* as in event.h, with ticks as nanoseconds */
    const char *label;          /* the name of a file, counter or mark, or NULL */
    uint32_t kind, op;          /* kind 0: an event of a damaged chunk, or of a later version of the format */
    int32_t rank, thread;
    int32_t peer, tag; /* -1: none, any or unknown. The peer is a rank, except that of SW_TEAM_BEGIN */
    int32_t comm;      /* equal on all members of a communicator or window; -1: none or unknown */
    uint32_t request;
    uint32_t frame; /* the innermost of its call stack, or 0 */
    uint32_t reserved[5];
};

/* Equal stacks have the same number, on all locations. */
struct sw_stack_frame {
    const char *name;
    const char *file; /* with `line`: where a function makes its call, or where a region is; else "" and 0 */
    uint32_t line;
    uint32_t caller; /* 0 for the outermost */
    uint32_t paradigm, role;
    uint64_t reserved[3];
};

/* A message. If its receive is not in the trace, `end_ns` is -1 and `receive` means nothing. */
struct sw_transit {
    struct sw_ref send, receive;
    int64_t start_ns, end_ns;
    uint64_t size;
    int32_t sender, receiver, tag, comm;
    uint64_t reserved[2];
};

enum sw_link {
    SW_LINK_ENTRY,  /* the SW_ENTER of the innermost region that the event is in, begins or ends */
    SW_LINK_EXIT,   /* its SW_LEAVE */
    SW_LINK_CALLER, /* the SW_ENTER of the region around that one */
    SW_LINK_START,  /* from the end of a request, a collective or a run of polls, or from a release, to what began it */
    SW_LINK_END,    /* the other way */
    SW_LINK_SEND,   /* from a receive, its posting or a probe to the message's SW_SEND */
    SW_LINK_RECEIVE,      /* from a send or its completion to the message's SW_RECV */
    SW_LINK_NEXT_ACQUIRE, /* from a release to the first recorded acquisition that conflicts with it */
    SW_LINK_LAST_RELEASE, /* the other way */
};

enum sw_answer {
    SW_UNKNOWN = -1, /* the trace does not say: events are lost, a rank is not traced, or the run ended before */
    SW_NO_LINK,      /* the event has none of that kind, as a cancelled send has no receive */
    SW_LINKED,
};

/* The trace must outlive the browser. Hosts are lined up by their wall clocks. As in an analysis, the helpers
 * of a job script, which have no rank, are left out. */
SW_API struct sw_browser *sw_browser_new(const struct sw_trace *trace);
SW_API void sw_browser_free(struct sw_browser *browser);

/* False past the last location, event or frame. */
SW_API bool sw_browser_location(const struct sw_browser *browser, uint64_t location, struct sw_location_info *out);
SW_API bool sw_browser_event(struct sw_browser *browser, struct sw_ref ref, struct sw_record *out);
SW_API bool sw_browser_frame(const struct sw_browser *browser, uint32_t frame, struct sw_stack_frame *out);

/* The position of the location's first event at or after that time, or else its number of events. */
SW_API uint64_t sw_browser_seek(struct sw_browser *browser, uint64_t location, int64_t time_ns);

SW_API enum sw_answer sw_browser_follow(struct sw_browser *browser, struct sw_ref from, enum sw_link link,
                                        struct sw_ref *out);

/* From either event of a collective, the SW_COLL_BEGIN of each member that is known, in the communicator's order.
 * `complete` says whether those are all. The array lasts until the next call of this function. */
SW_API size_t sw_browser_members(struct sw_browser *browser, struct sw_ref ref, const struct sw_ref **out,
                                 bool *complete);

/* The messages whose send has begun by that time and whose receive ends later or is unknown, by their start. The
 * array lasts until the next call of this function. A call is slow if none has asked about so late a time before. */
SW_API size_t sw_browser_pending(struct sw_browser *browser, int64_t time_ns, const struct sw_transit **out);

/* A search goes through all locations in the order of time. Free it before its browser. */
SW_API struct sw_search *sw_search_new(struct sw_browser *browser);
SW_API void sw_search_free(struct sw_search *search);
/* Adds a condition, before the first result is taken. They are written as for `stallwatch events`, such as "tag"
 * and "1,5-7", or "min_duration" and "2ms". */
SW_API struct sw_error *sw_search_where(struct sw_search *search, const char *key, const char *value);
/* Each gives the next results, and fewer than `capacity` only at the end. A search is used with one of the two. */
SW_API size_t sw_search_events(struct sw_search *search, struct sw_record *out, size_t capacity);
SW_API size_t sw_search_messages(struct sw_search *search, struct sw_transit *out, size_t capacity);

SW_END_DECLS

#endif
