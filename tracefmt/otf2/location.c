/* Opens the files of a location, and reads ahead in its events. */
#include <inttypes.h>

#include "otf2/importer.h"

uint64_t sw_otf2_record_limit(const struct sw_otf2_archive *archive, uint64_t location, const char *ending)
{
    SW_AUTOFREE char *file = sw_format("/%" PRIu64 "%s", location, ending);
    uint64_t size = sw_otf2_file_size(archive, file);
    return size ? size : UINT64_MAX; /* a container file may hold it */
}

OTF2_Reader *sw_otf2_open_locations(const struct sw_otf2_archive *archive, const uint64_t *locations, size_t count)
{
    OTF2_Reader *reader = sw_otf2_open_reader(archive->anchor);
    for (size_t i = 0; reader && i < count; i++)
        OTF2_Reader_SelectLocation(reader, locations[i]);
    if (reader) {
        OTF2_Reader_OpenDefFiles(reader);
        OTF2_Reader_OpenEvtFiles(reader);
    }
    return reader;
}

OTF2_EvtReader *sw_otf2_open_events(const struct sw_otf2_archive *archive, OTF2_Reader *reader, uint64_t location)
{
    if (!reader)
        return NULL;
    uint64_t count, most = sw_otf2_record_limit(archive, location, ".def");
    OTF2_DefReader *defs = OTF2_Reader_GetDefReader(reader, location);
    if (defs) {
        bool read = OTF2_Reader_ReadLocalDefinitions(reader, defs, most, &count) == OTF2_SUCCESS && count < most;
        OTF2_Reader_CloseDefReader(reader, defs);
        if (!read)
            return NULL;
    } else if (most != UINT64_MAX) { /* local definitions may be missing, but without damaged ones the ids are wrong */
        return NULL;
    }
    sw_otf2_take_error();
    return OTF2_Reader_GetEvtReader(reader, location);
}

struct scout {
    struct sw_otf2_thread *thread;
    struct sw_map positions; /* of open requests */
};

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)
SW_RECORD(on_request, uint64_t request)
{
    sw_idmap_put(&((struct scout *)context)->positions, request, position);
    return OTF2_CALLBACK_SUCCESS;
}

SW_RECORD(on_complete, uint8_t op, uint32_t comm, uint32_t root, uint64_t sent, uint64_t received, uint64_t request)
{
    struct scout *scout = context;
    uint64_t start = sw_idmap_take(&scout->positions, request);
    if (start && position - start > SW_OTF2_WINDOW_RECORDS)
        *SW_PUSH(scout->thread->far_ends) = (struct sw_otf2_collective){start, op, comm, root, sent, received};
    return OTF2_CALLBACK_SUCCESS;
}
// NOLINTEND(misc-unused-parameters)

static int by_position(const void *a, const void *b)
{
    return SW_ORDER(((const struct sw_otf2_collective *)a)->position, ((const struct sw_otf2_collective *)b)->position);
}

static void read_ahead(const struct sw_otf2_archive *archive, struct sw_otf2_thread *thread)
{
    struct scout scout = {thread};
    OTF2_Reader *reader = sw_otf2_open_locations(archive, &thread->location, 1);
    OTF2_EvtReader *events = sw_otf2_open_events(archive, reader, thread->location);
    OTF2_EvtReaderCallbacks *callbacks = OTF2_EvtReaderCallbacks_New();
    SW_HANDLE(NonBlockingCollectiveRequest, on_request);
    SW_HANDLE(NonBlockingCollectiveComplete, on_complete);
    uint64_t count;
    if (events && OTF2_Reader_RegisterEvtCallbacks(reader, events, callbacks, &scout) == OTF2_SUCCESS)
        OTF2_Reader_ReadLocalEvents(reader, events, sw_otf2_record_limit(archive, thread->location, ".evt"), &count);
    OTF2_EvtReaderCallbacks_Delete(callbacks);
    OTF2_Reader_Close(reader);
    free(scout.positions.entries);
    SW_SORT(thread->far_ends, by_position);
}

const struct sw_otf2_collective *sw_otf2_far_end(struct sw_otf2_importer *in, uint64_t position)
{
    struct sw_otf2_thread *thread = &in->thread;
    if (!thread->has_read_ahead)
        read_ahead(in->archive, thread);
    thread->has_read_ahead = true;
    const struct sw_otf2_collective key = {position};
    return thread->far_ends.count ? bsearch(&key, thread->far_ends.at, thread->far_ends.count, sizeof key, by_position)
                                  : NULL;
}
