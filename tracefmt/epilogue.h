/* A last block of definitions, for a file whose writer has failed. It takes no memory and needs no writer. */
#ifndef SW_EPILOGUE_H
#define SW_EPILOGUE_H

#include "stallwatch/defs.h"

enum { SW_EPILOGUE_BYTES = 2048, SW_EPILOGUE_DEFS_BYTES = 1536 };

/* Gives the bytes that follow a file of `length` bytes in `blocks` whole blocks, and returns their number. The
 * definitions must take less than SW_EPILOGUE_DEFS_BYTES. */
size_t sw_epilogue(uint64_t length, uint32_t blocks, const struct sw_def *defs, size_t count,
                   uint8_t out[SW_EPILOGUE_BYTES]);

#endif
