/* The framing of a file: a file header, then blocks. A block is a header, an uncompressed side table and a
 * compressed payload. docs/trace-format.md has the layout. */
#ifndef SW_BLOCK_H
#define SW_BLOCK_H

#include "stallwatch/event.h"
#include "util/base.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "headers are copied as they lie in memory");

#define SW_FILE_MAGIC "\x89SWT\r\n\x1a\n"
#define SW_BLOCK_MAGIC "SWBK"

enum {
    SW_FORMAT_VERSION = 1,
    SW_MAX_CHUNK_EVENTS = 1 << 16,
    SW_MAX_BLOCK_BYTES = 1 << 26, /* for the side table, and for the payload stored or raw */
};

struct sw_file_header {
    char magic[8];
    uint32_t version;
    uint32_t reserved;
};

static inline struct sw_file_header sw_file_header(void)
{
    struct sw_file_header header = {.version = SW_FORMAT_VERSION};
    memcpy(header.magic, SW_FILE_MAGIC, sizeof header.magic);
    return header;
}

enum sw_block_type { SW_BLOCK_DEFS = 1, SW_BLOCK_EVENTS, SW_BLOCK_END };
enum { SW_BLOCK_COMMUNICATES = 1 };

struct sw_block {
    char magic[4];
    uint32_t header_checksum; /* of the rest of the header and the side table */
    uint16_t type, flags;
    uint32_t sequence; /* counts the file's blocks from 0 */
    uint32_t thread, count;
    uint32_t side_size, stored_size, raw_size;
    uint32_t payload_checksum;
    uint64_t first_time, last_time;
    int64_t epoch_ns;
};

_Static_assert(sizeof(struct sw_block) == 64, "the header has no padding");

static inline size_t sw_block_size(const struct sw_block *block)
{
    return sizeof *block + block->side_size + block->stored_size;
}

/* Completes the header, and copies it to the start of the bytes, after which side table and payload lie. */
void sw_block_seal(struct sw_block *block, uint8_t *bytes);

/* Whether magic and sizes can be those of a block. */
bool sw_block_is_plausible(const struct sw_block *block);
/* `bytes` starts with the header, and holds at least the part that is checked. */
bool sw_block_header_is_intact(const struct sw_block *block, const uint8_t *bytes);
bool sw_block_payload_is_intact(const struct sw_block *block, const uint8_t *bytes);

#endif
