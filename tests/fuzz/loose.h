/* The loose form of a trace, in which a mutation spoils no checksum and no compressed data. It is a series of pieces
 * with LOOSE_SEPARATOR between them. The first byte of each says what it is. */
#ifndef SW_FUZZ_LOOSE_H
#define SW_FUZZ_LOOSE_H

#define LOOSE_SEPARATOR "\xf5\xa7\n"

enum loose_piece {
    LOOSE_FILE = 'F',  /* begins a file; an 's' or 'r' next makes it one of symbols or of resource use */
    LOOSE_BYTES = 'X', /* go into the file as they are */
    LOOSE_BLOCK = 'B', /* uints: type, flags, thread, count, first time, span, anchor, side size; side table; payload */
    LOOSE_EVENTS = 'E', /* a chunk that always decodes: a byte for the thread, one for the flags, and rows */
};

/* Each field of a row is a byte, and those from LOOSE_EXTREME on stand for the edges of the field's range. */
enum loose_field {
    ROW_KIND,
    ROW_TIME,
    ROW_ID,
    ROW_SCOPE,
    ROW_PEER,
    ROW_TAG,
    ROW_SIZE,
    ROW_AUX,
    ROW_OP,
    ROW_FLAGS,
    ROW_BYTES
};
enum { LOOSE_EXTREME = 240 };

/* The top bits of a row's kind. Its time is that since the event before, or for these, the distance to the chunk's
 * start. An open request of kind 0 is a channel, whose kind is the op and whose count is the size. */
enum { ROW_EVENT = 0, ROW_OPEN_REGION = 0x40, ROW_OPEN_REQUEST = 0x80, ROW_OUTCOME = 0xc0, ROW_PLACE = 0xc0 };

#endif
