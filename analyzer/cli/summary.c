#include "cli/summary.h"

static void count_events(struct sw_summary *summary, struct sw_decoder *decoder, const struct sw_process *process,
                         const struct sw_thread *thread, struct sw_chunk *chunk)
{
    for (size_t i = 0; i < thread->chunk_count; i++) {
        struct sw_error *error = sw_decoder_read(decoder, process, &thread->chunks[i], chunk);
        if (error) {
            summary->damaged_blocks++;
            summary->lost_events += thread->chunks[i].count;
            sw_error_free(error);
            continue;
        }
        summary->events += chunk->count;
        for (size_t j = 0; j < chunk->count; j++) {
            const struct sw_shape *shape = &chunk->shapes[chunk->codes[j]];
            summary->by_kind[shape->kind < SW_KIND_END ? shape->kind : 0]++;
            if (shape->kind == SW_LOST)
                summary->lost_events += shape->size;
        }
    }
}

static void collect_warnings(struct sw_summary *summary, const struct sw_process *process)
{
    struct sw_intern own = {0};
    for (uint32_t id = 1; id <= sw_process_def_count(process, SW_DEF_FACT); id++) {
        const struct sw_fact_def *fact = sw_process_def(process, SW_DEF_FACT, id);
        size_t earlier = own.keys.count;
        if (!fact || strcmp(fact->key, "warning") != 0 || sw_intern(&own, fact->value, strlen(fact->value)) < earlier)
            continue;
        uint32_t number = sw_intern(&summary->warnings, fact->value, strlen(fact->value));
        SW_EXTEND(summary->warned, number + 1);
        summary->warned.at[number]++;
    }
    sw_intern_release(&own);
}

/* Processes come by job and rank. */
static void count_rank(struct sw_summary *summary, const struct sw_process_info *info,
                       const struct sw_process_info *previous)
{
    bool new_job = !previous || previous->job != info->job;
    if (info->def.rank < 0 || (!new_job && previous->def.rank == info->def.rank))
        return;
    summary->ranks++;
    summary->jobs += new_job;
    summary->missing_ranks += new_job ? info->def.world_size : 0;
    summary->missing_ranks -= summary->missing_ranks > 0;
}

void sw_summary_read(struct sw_summary *summary, const struct sw_trace *trace)
{
    *summary = (struct sw_summary){sw_process_info(sw_trace_process(trace, 0))};
    struct sw_decoder *decoder = sw_decoder_new(1);
    struct sw_chunk chunk = {0};
    const struct sw_process_info *previous = NULL;
    long double begin = 0, end = 0;
    for (const struct sw_process *process; (process = sw_trace_process(trace, summary->processes));) {
        const struct sw_process_info *info = sw_process_info(process);
        summary->processes++;
        sw_intern_text(&summary->hosts, info->def.host);
        count_rank(summary, info, previous);
        collect_warnings(summary, process);
        summary->bytes += info->file_size;
        summary->unfinished_processes += !info->complete;
        summary->damaged_blocks += info->damaged_blocks + (*sw_process_fact(process, "damaged") != 0);
        long double epoch = ((long double)info->epoch_ns - summary->first->epoch_ns) / 1e9L;
        for (const struct sw_thread *thread = info->threads; thread != info->threads + info->thread_count; thread++) {
            long double first = epoch + (long double)thread->chunks[0].first_time / info->def.ticks_per_second;
            long double last = epoch + (long double)thread->last_time / info->def.ticks_per_second;
            begin = summary->threads ? SW_MIN(begin, first) : first;
            end = summary->threads++ ? SW_MAX(end, last) : last;
            count_events(summary, decoder, process, thread, &chunk);
        }
        previous = info;
    }
    summary->seconds = (double)(end - begin);
    while (sw_trace_unreadable(trace, summary->unreadable_files))
        summary->unreadable_files++;
    sw_chunk_release(&chunk);
    sw_decoder_free(decoder);
}

void sw_summary_release(struct sw_summary *summary)
{
    sw_intern_release(&summary->hosts);
    sw_intern_release(&summary->warnings);
    free(summary->warned.at);
}

bool sw_summary_is_complete(const struct sw_summary *summary)
{
    return !(summary->unfinished_processes || summary->unreadable_files || summary->damaged_blocks ||
             summary->lost_events || summary->by_kind[SW_LOST] || summary->missing_ranks);
}
