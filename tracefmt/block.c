#include "block.h"

#ifndef __clang_analyzer__ /* which takes its NULL checks to mean that we pass NULL */
#define XXH_INLINE_ALL
#endif
#include <xxhash.h>

static uint32_t header_checksum(const struct sw_block *block, const uint8_t *bytes)
{
    size_t start = offsetof(struct sw_block, type);
    return (uint32_t)XXH64(bytes + start, sizeof *block - start + block->side_size, 0);
}

static uint32_t payload_checksum(const struct sw_block *block, const uint8_t *bytes)
{
    return (uint32_t)XXH64(bytes + sizeof *block + block->side_size, block->stored_size, 0);
}

void sw_block_seal(struct sw_block *block, uint8_t *bytes)
{
    memcpy(block->magic, SW_BLOCK_MAGIC, sizeof block->magic);
    block->payload_checksum = payload_checksum(block, bytes);
    memcpy(bytes, block, sizeof *block);
    block->header_checksum = header_checksum(block, bytes);
    memcpy(bytes, block, sizeof *block);
}

bool sw_block_is_plausible(const struct sw_block *block)
{
    return memcmp(block->magic, SW_BLOCK_MAGIC, sizeof block->magic) == 0 && block->side_size <= SW_MAX_BLOCK_BYTES &&
           block->stored_size <= SW_MAX_BLOCK_BYTES && block->raw_size <= SW_MAX_BLOCK_BYTES;
}

bool sw_block_header_is_intact(const struct sw_block *block, const uint8_t *bytes)
{
    return block->header_checksum == header_checksum(block, bytes);
}

bool sw_block_payload_is_intact(const struct sw_block *block, const uint8_t *bytes)
{
    return block->payload_checksum == payload_checksum(block, bytes);
}
