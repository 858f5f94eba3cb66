#include "convert/walk.h"

static bool step(struct sw_walk *walk, struct sw_event event, sw_visit_fn *visit, void *context)
{
    if (!sw_kind_name(event.shape.kind) || (event.shape.kind == SW_LEAVE && !walk->stack.count))
        return true;
    bool go_on = visit(context, &event);
    if (event.shape.kind == SW_ENTER)
        *SW_PUSH(walk->stack) = event.shape.id;
    else if (event.shape.kind == SW_LEAVE)
        walk->stack.count--;
    return go_on;
}

/* Brings the stack to the one that the chunk starts with. */
static void resume(struct sw_walk *walk, uint64_t time, sw_visit_fn *visit, void *context)
{
    const struct sw_chunk *chunk = &walk->chunk;
    size_t common = 0;
    while (common < SW_MIN(chunk->depth, walk->stack.count) && chunk->stack[common].shape.id == walk->stack.at[common])
        common++;
    while (walk->stack.count > common)
        step(walk, (struct sw_event){time, {SW_LEAVE}}, visit, context);
    for (; common < chunk->depth; common++)
        step(walk, (struct sw_event){time, chunk->stack[common].shape}, visit, context);
}

void sw_walk_thread(struct sw_walk *walk, const struct sw_process *process, const struct sw_thread *thread,
                    sw_visit_fn *visit, void *context)
{
    if (!walk->decoder)
        walk->decoder = sw_decoder_new(1);
    walk->stack.count = 0;
    const struct sw_chunk *chunk = &walk->chunk;
    for (const struct sw_chunk_info *info = thread->chunks; info != thread->chunks + thread->chunk_count; info++) {
        struct sw_error *error = sw_decoder_read(walk->decoder, process, info, &walk->chunk);
        if (error || info->after_loss)
            step(walk, (struct sw_event){info->first_time, {SW_LOST, .size = error ? info->count : 0}}, visit, context);
        if (error) {
            sw_error_free(error);
            walk->damaged_chunks++;
            continue;
        }
        resume(walk, info->first_time, visit, context);
        for (size_t i = 0; i < chunk->count; i++)
            if (!step(walk, (struct sw_event){chunk->times[i], chunk->shapes[chunk->codes[i]]}, visit, context))
                return;
    }
}

void sw_walk_release(struct sw_walk *walk)
{
    if (walk->decoder)
        sw_decoder_free(walk->decoder);
    sw_chunk_release(&walk->chunk);
    free(walk->stack.at);
}
