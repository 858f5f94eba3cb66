/* Opens the files of a location, and reads ahead in its events. */
#include <endian.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "otf2/importer.h"

/* A chunk of an event file starts with a mark, a byte order and the number of its first record. */
enum { CHUNK_MARK = 0x03, LITTLE_ENDIAN_MARK = 0x42, CHUNK_HEADER_BYTES = 10 };

static uint64_t records_before_last_chunk(int file, uint64_t size, uint64_t chunk_size)
{
    uint8_t header[CHUNK_HEADER_BYTES];
    off_t start = size < sizeof header ? 0 : (off_t)((size - sizeof header) / chunk_size * chunk_size);
    if (pread(file, header, sizeof header, start) != sizeof header || header[0] != CHUNK_MARK)
        return 0;
    uint64_t first;
    memcpy(&first, header + 2, sizeof first);
    first = header[1] == LITTLE_ENDIAN_MARK ? le64toh(first) : be64toh(first);
    return SW_MIN(first - 1, size);
}

/* libotf2 does not notice that a file was cut short: it makes records of whatever its buffer held before. So a file
 * that lacks the closing marks is read only up to its last chunk. */
uint64_t sw_otf2_record_limit(const struct sw_otf2_archive *archive, uint64_t location)
{
    SW_AUTOFREE char *ending = sw_format("/%" PRIu64 ".evt", location);
    SW_AUTOFREE char *path = sw_otf2_file_path(archive, ending);
    uint64_t size = sw_otf2_file_size(archive, ending);
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return UINT64_MAX; /* a container file may hold it */
    char tail[3];          /* a tool that took the file for text may have added a newline */
    bool whole = size >= sizeof tail && pread(file, tail, sizeof tail, (off_t)(size - sizeof tail)) == sizeof tail &&
                 (memcmp(tail + 1, "\x02\x01", 2) == 0 || memcmp(tail, "\x02\x01\n", 3) == 0);
    uint64_t limit = whole ? size : records_before_last_chunk(file, size, archive->event_chunk_bytes);
    close(file);
    return limit;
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
    SW_AUTOFREE char *ending = sw_format("/%" PRIu64 ".def", location);
    uint64_t count, size = sw_otf2_file_size(archive, ending), most = size ? size : UINT64_MAX;
    OTF2_DefReader *defs = OTF2_Reader_GetDefReader(reader, location);
    if (defs) {
        bool read = OTF2_Reader_ReadLocalDefinitions(reader, defs, most, &count) == OTF2_SUCCESS && count < most;
        OTF2_Reader_CloseDefReader(reader, defs);
        if (!read)
            return NULL;
    } else if (size) { /* local definitions may be missing, but without damaged ones the ids are wrong */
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
        OTF2_Reader_ReadLocalEvents(reader, events, sw_otf2_record_limit(archive, thread->location), &count);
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
