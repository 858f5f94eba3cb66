#include "epilogue.h"

#include "block.h"
#include "def_fields.h"

/* A zstd frame that stores its contents as they are: the magic number, no options, a window of 2 KiB, and the header
 * of its only block. */
static void put_plain_frame(uint8_t *out, size_t size)
{
    enum { LAST_AND_RAW = 1 };
    size_t header = size << 3 | LAST_AND_RAW;
    const uint8_t frame[] = {0x28, 0xb5, 0x2f, 0xfd, 0, 1 << 3, (uint8_t)header, (uint8_t)(header >> 8), 0};
    memcpy(out, frame, sizeof frame);
}

size_t sw_epilogue(uint64_t length, uint32_t blocks, const struct sw_def *defs, size_t count,
                   uint8_t out[SW_EPILOGUE_BYTES])
{
    enum { FRAME_BYTES = 9 };
    const struct sw_file_header file = sw_file_header();
    size_t start = length ? 0 : sizeof file, head = start + sizeof(struct sw_block) + FRAME_BYTES;
    memcpy(out, &file, start);
    /* These have room enough, and so never grow. */
    uint8_t fields[SW_EPILOGUE_BYTES];
    struct sw_buffer records = {out + head, .capacity = SW_EPILOGUE_BYTES - head};
    struct sw_buffer scratch = {fields, .capacity = sizeof fields};
    for (size_t i = 0; i < count; i++)
        sw_put_def(&records, &scratch, &defs[i]);
    put_plain_frame(records.bytes - FRAME_BYTES, records.size);
    struct sw_block block = {.type = SW_BLOCK_DEFS,
                             .sequence = blocks,
                             .stored_size = (uint32_t)(FRAME_BYTES + records.size),
                             .raw_size = (uint32_t)records.size};
    sw_block_seal(&block, out + start);
    return head + records.size;
}
