/* Follows the files of a trace, and decodes their blocks of resource use. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "process.h"
#include "stallwatch/writer.h"
#include "usage.h"
#include "util/map.h"

struct file {
    uint64_t offset; /* of the next block */
    uint32_t sequence;
    bool complete;
};

struct entry {
    struct sw_subject subject;
    uint64_t note;
    char texts[];
};

struct sw_usage_reader {
    char *path;
    struct sw_intern names;
    SW_VEC(struct file) files; /* by name */
    struct sw_map subjects;    /* by file and id: a struct entry */
    struct sw_decoder *decoder;
    SW_VEC(uint8_t) bytes;
    size_t damage;
    uint64_t stored, unpacked; /* bytes of the blocks so far */
    int64_t stop_ns;

    /* Of the current call. */
    sw_usage_fn *take;
    void *context;
    int64_t epoch_ns;
    uint32_t file;
    int descriptor;
    uint64_t size;
};

struct sw_usage_reader *sw_usage_reader_new(const char *path)
{
    struct sw_usage_reader *reader = SW_NEW(struct sw_usage_reader);
    reader->path = sw_strdup(path);
    reader->decoder = sw_decoder_new(1);
    reader->stop_ns = INT64_MAX;
    return reader;
}

static struct entry *entry_at(uint64_t address)
{
    return (struct entry *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr): the map holds numbers
}

void sw_usage_reader_free(struct sw_usage_reader *reader)
{
    if (!reader)
        return;
    for (size_t i = 0; i < reader->subjects.capacity; i++)
        free(entry_at(reader->subjects.entries[i].value));
    sw_map_release(&reader->subjects);
    sw_intern_release(&reader->names);
    sw_decoder_free(reader->decoder);
    SW_FREE(reader->path, reader->files.at, reader->bytes.at, reader);
}

static void forget(struct sw_usage_reader *reader, uint64_t id)
{
    struct entry *entry = entry_at(sw_map_get(&reader->subjects, reader->file, id));
    if (entry)
        sw_map_erase(&reader->subjects, sw_map_probe(&reader->subjects, reader->file, id));
    free(entry);
}

static void define(struct sw_usage_reader *reader, struct sw_cursor *in)
{
    /* Each text's length takes at least the byte that its NUL needs. */
    struct entry *entry = sw_calloc(1, sizeof *entry + sw_cursor_left(in) + 4);
    struct sw_subject *subject = &entry->subject;
    subject->id = (uint32_t)sw_get_uint(in);
    subject->kind = (uint32_t)sw_get_uint(in);
    uint64_t *const numbers[] = {&subject->pid, &subject->cpu_request_milli, &subject->cpu_limit_milli,
                                 &subject->memory_request_bytes, &subject->memory_limit_bytes};
    const char **const texts[] = {&subject->host, &subject->name, &subject->cgroup, &subject->labels};
    for (size_t i = 0; i < SW_COUNT(numbers); i++)
        *numbers[i] = sw_get_uint(in);
    char *next = entry->texts;
    for (size_t i = 0; i < SW_COUNT(texts); i++) {
        size_t length = sw_get_count(in);
        *texts[i] = memcpy(next, sw_get_bytes(in, length), length);
        next += length + 1;
    }
    if (in->failed || !subject->kind || subject->kind >= SW_SUBJECT_KIND_END) {
        free(entry);
        return;
    }
    forget(reader, subject->id);
    sw_map_put(&reader->subjects, reader->file, subject->id)->value = (uintptr_t)entry;
}

static void pass_readings(struct sw_usage_reader *reader, struct sw_cursor *in)
{
    for (struct sw_reading last = {0}; sw_cursor_left(in) && !in->failed;) {
        struct sw_reading reading = {last.subject + (uint32_t)sw_get_int(in)};
        reading.from_ns = last.to_ns + (uint64_t)sw_get_int(in);
        reading.to_ns = reading.from_ns + (last.to_ns - last.from_ns) + (uint64_t)sw_get_int(in);
        for (uint64_t known = sw_get_uint(in); known; known &= known - 1) {
            unsigned quantity = (unsigned)__builtin_ctzll(known);
            uint64_t value = (uint64_t)sw_get_int(in);
            if (quantity < SW_USE_END) /* later versions may add some */
                sw_reading_set(&reading, quantity,
                               value + (reading.subject == last.subject ? last.values[quantity] : 0));
        }
        in->failed |= reading.to_ns <= reading.from_ns || reading.to_ns > INT64_MAX;
        struct entry *entry = entry_at(sw_map_get(&reader->subjects, reader->file, reading.subject));
        if (entry && !in->failed)
            reader->take(reader->context,
                         &(struct sw_usage_item){reader->names.keys.at[reader->file].bytes, reader->epoch_ns,
                                                 &entry->subject, &reading, &entry->note});
        last = reading;
    }
}

static bool pass_records(struct sw_usage_reader *reader, struct sw_cursor *records)
{
    while (sw_cursor_left(records) && !records->failed) {
        uint64_t kind = sw_get_uint(records);
        size_t length = sw_get_count(records);
        struct sw_cursor fields = {records->at, records->at + length};
        sw_get_bytes(records, length);
        if (kind == SW_USAGE_DEFINE)
            define(reader, &fields);
        else if (kind == SW_USAGE_READINGS)
            pass_readings(reader, &fields);
        else if (kind == SW_USAGE_FORGET)
            forget(reader, sw_get_uint(&fields));
        records->failed |= fields.failed;
    }
    return !records->failed;
}

static bool fetch(struct sw_usage_reader *reader, uint64_t offset, size_t size)
{
    if (size > reader->size - offset)
        return false;
    SW_RESERVE(reader->bytes, size);
    return sw_read_at(reader->descriptor, reader->bytes.at, size, offset);
}

static bool read_header(struct sw_usage_reader *reader, uint64_t offset, struct sw_block *block)
{
    if (!fetch(reader, offset, sizeof *block))
        return false;
    memcpy(block, reader->bytes.at, sizeof *block);
    return sw_block_is_plausible(block) &&
           (!block->side_size || fetch(reader, offset, sizeof *block + block->side_size)) &&
           sw_block_header_is_intact(block, reader->bytes.at);
}

/* Goes on after damage. What is not followed by an intact header may yet be completed, and is left for later. */
static bool find_header(struct sw_usage_reader *reader, uint64_t *offset, struct sw_block *block)
{
    enum { WINDOW = 1 << 14, MAGIC = sizeof block->magic };
    for (uint64_t at = *offset; at + sizeof *block <= reader->size;) {
        if (read_header(reader, at, block)) {
            *offset = at;
            return true;
        }
        size_t size = SW_MIN(WINDOW, reader->size - at - 1);
        if (!fetch(reader, at + 1, size))
            return false;
        const uint8_t *found = memmem(reader->bytes.at, size, SW_BLOCK_MAGIC, MAGIC);
        at += found ? (size_t)(found - reader->bytes.at) + 1 : size - MAGIC + 1;
    }
    return false;
}

static struct sw_error *read_blocks(struct sw_usage_reader *reader, struct file *file, const char *path)
{
    enum { GROWTH = 4 }; /* of records, when they are decoded */
    struct sw_block block;
    struct sw_cursor records;
    while (find_header(reader, &file->offset, &block) && sw_block_size(&block) <= reader->size - file->offset) {
        if (block.type == SW_BLOCK_USAGE && (long double)block.first_time + block.epoch_ns > reader->stop_ns)
            break;
        reader->stored += sw_block_size(&block);
        reader->unpacked += block.type == SW_BLOCK_USAGE ? (uint64_t)block.raw_size * GROWTH : 0;
        if (reader->unpacked > sw_allowance(reader->stored))
            return sw_error_new("%s: " SW_TOO_MUCH, path);
        reader->epoch_ns = block.epoch_ns;
        reader->damage += block.sequence != file->sequence;
        if (block.type == SW_BLOCK_USAGE)
            reader->damage += !fetch(reader, file->offset, sw_block_size(&block)) ||
                              !sw_decoder_inflate(reader->decoder, &block, reader->bytes.at, &records) ||
                              !pass_records(reader, &records);
        *file = (struct file){file->offset + sw_block_size(&block), block.sequence + 1, block.type == SW_BLOCK_END};
    }
    return NULL;
}

static struct sw_error *read_open_file(struct sw_usage_reader *reader, const char *path)
{
    struct sw_file_header header;
    if (!sw_read_at(reader->descriptor, &header, sizeof header, 0))
        return errno ? sw_error_new("%s: %s", path, strerror(errno)) : NULL;
    if (memcmp(header.magic, SW_FILE_MAGIC, sizeof header.magic) == 0 && header.version != SW_FORMAT_VERSION)
        return sw_error_new("%s: has trace format version %u, and this stallwatch reads version %d", path,
                            header.version, SW_FORMAT_VERSION);
    struct file *file = &reader->files.at[reader->file];
    file->offset = SW_MAX(file->offset, sizeof header);
    return read_blocks(reader, file, path);
}

static struct sw_error *read_file(struct sw_usage_reader *reader, const char *path)
{
    reader->file = sw_intern(&reader->names, path, strlen(path));
    SW_EXTEND(reader->files, reader->file + 1);
    struct stat status;
    reader->descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct sw_error *error = NULL;
    if (reader->descriptor < 0 || fstat(reader->descriptor, &status) != 0) {
        error = sw_error_new("%s: %s", path, strerror(errno));
    } else if (!S_ISREG(status.st_mode)) {
        error = sw_error_new("%s: not a regular file", path);
    } else if ((reader->size = (uint64_t)status.st_size) > reader->files.at[reader->file].offset) {
        error = read_open_file(reader, path);
    }
    if (reader->descriptor >= 0)
        close(reader->descriptor);
    return error;
}

static int has_readings(const struct dirent *entry)
{
    return entry->d_name[0] != '.' &&
           (sw_has_suffix(entry->d_name, SW_PROCESS_SUFFIX) || sw_has_suffix(entry->d_name, SW_USAGE_SUFFIX));
}

struct sw_error *sw_usage_read(struct sw_usage_reader *reader, sw_usage_fn *take, void *context)
{
    reader->take = take;
    reader->context = context;
    const char *path = reader->path;
    struct dirent **entries;
    int count = scandir(path, &entries, has_readings, alphasort);
    if (count < 0)
        return errno == ENOTDIR ? read_file(reader, path) : sw_error_new("%s: %s", path, strerror(errno));
    struct sw_error *error = NULL;
    for (int i = 0; i < count; i++) {
        SW_AUTOFREE char *file = sw_format("%s%s%s", path, sw_has_suffix(path, "/") ? "" : "/", entries[i]->d_name);
        error = error ? error : read_file(reader, file);
        free(entries[i]);
    }
    free(entries);
    return error;
}

void sw_usage_stop_at(struct sw_usage_reader *reader, int64_t date_ns) { reader->stop_ns = date_ns; }

bool sw_usage_is_complete(const struct sw_usage_reader *reader)
{
    bool complete = reader->files.count;
    SW_EACH (file, reader->files)
        complete &= file->complete;
    return complete;
}

size_t sw_usage_damage(const struct sw_usage_reader *reader) { return reader->damage; }
