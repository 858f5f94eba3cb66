/* What a trace holds, from reading every chunk of it. */
#ifndef SW_CLI_SUMMARY_H
#define SW_CLI_SUMMARY_H

#include "stallwatch/reader.h"
#include "util/intern.h"

struct sw_summary {
    const struct sw_process_info *first;
    struct sw_intern hosts, warnings;
    SW_VEC(size_t) warned; /* how many processes give each warning */
    size_t jobs, processes, ranks, missing_ranks, threads;
    double seconds;
    uint64_t events, by_kind[SW_KIND_END], bytes; /* by_kind[0] counts the kinds of later versions */
    size_t unfinished_processes, unreadable_files, damaged_blocks;
    uint64_t lost_events;
};

void sw_summary_read(struct sw_summary *summary, const struct sw_trace *trace);
void sw_summary_release(struct sw_summary *summary);
bool sw_summary_is_complete(const struct sw_summary *summary);

#endif
