#include "causes/spill.h"

#include <errno.h>
#include <unistd.h>

enum { BLOCK_BYTES = 1 << 20 };

static const char *directory(void)
{
    const char *name = getenv("TMPDIR");
    return name && *name ? name : "/tmp";
}

static struct sw_error *failure(void)
{
    return sw_error_new("%s: cannot keep the search for causes there: %s; set TMPDIR or use --forward-only",
                        directory(), strerror(errno));
}

static struct sw_error *write_top(struct sw_spill *spill)
{
    if (!spill->file) {
        SW_AUTOFREE char *path = sw_format("%s/stallwatch-XXXXXX", directory());
        int descriptor = mkstemp(path);
        if (descriptor < 0 || unlink(path) != 0 || !(spill->file = fdopen(descriptor, "w+")))
            return failure();
        setvbuf(spill->file, NULL, _IONBF, 0);
    }
    if (fwrite(spill->top.at, spill->top.count, 1, spill->file) != 1)
        return failure();
    spill->file_size += *SW_PUSH(spill->blocks) = spill->top.count;
    spill->top.count = 0;
    return NULL;
}

/* Each record is followed by its size. */
struct sw_error *sw_spill_push(struct sw_spill *spill, size_t size, void **record)
{
    if (spill->top.count >= BLOCK_BYTES)
        SW_TRY(write_top(spill));
    SW_RESERVE(spill->top, spill->top.count + size + sizeof size);
    *record = spill->top.at + spill->top.count;
    memcpy(spill->top.at + spill->top.count + size, &size, sizeof size);
    spill->top.count += size + sizeof size;
    return NULL;
}

struct sw_error *sw_spill_pop(struct sw_spill *spill, const void **record)
{
    *record = NULL;
    if (!spill->top.count && spill->blocks.count) {
        spill->file_size -= spill->top.count = spill->blocks.at[--spill->blocks.count];
        if (fseeko(spill->file, (off_t)spill->file_size, SEEK_SET) != 0 ||
            fread(spill->top.at, spill->top.count, 1, spill->file) != 1)
            return failure();
    }
    if (spill->top.count) {
        size_t size;
        memcpy(&size, spill->top.at + spill->top.count - sizeof size, sizeof size);
        spill->top.count -= size + sizeof size;
        *record = spill->top.at + spill->top.count;
    }
    return NULL;
}

void sw_spill_release(struct sw_spill *spill)
{
    if (spill->file)
        fclose(spill->file);
    SW_FREE(spill->top.at, spill->blocks.at);
}
