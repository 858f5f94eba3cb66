#include "attach/space.h"

#include <errno.h>
#include <sys/sysmacros.h>

#include "attach/proc.h"
#include "util/search.h"

/* The index of the first mapping that ends after the address. */
static size_t first_after(const sw_space *space, uint64_t address)
{
    return SW_FIRST(i, 0, space->count, space->at[i].end > address);
}

const struct sw_mapping *sw_space_find(const sw_space *space, uint64_t address)
{
    size_t index = first_after(space, address);
    return index < space->count && space->at[index].start <= address ? &space->at[index] : NULL;
}

void sw_space_map(sw_space *space, struct sw_images *images, const struct sw_mapped_file *mapped, pid_t viewer)
{
    struct sw_mapping fresh = {mapped->start, mapped->end}, pieces[3];
    fresh.image = sw_images_get(images, mapped, viewer, &fresh.bias);
    size_t first = first_after(space, fresh.start), end = first, count = 0;
    while (end < space->count && space->at[end].start < fresh.end)
        end++;
    if (first < end && space->at[first].start < fresh.start) {
        pieces[count] = space->at[first];
        pieces[count].end = fresh.start;
        sw_image_use(pieces[count++].image, 1);
    }
    pieces[count++] = fresh;
    if (first < end && space->at[end - 1].end > fresh.end) {
        pieces[count] = space->at[end - 1];
        pieces[count].start = fresh.end;
        sw_image_use(pieces[count++].image, 1);
    }
    for (size_t i = first; i < end; i++)
        sw_image_use(space->at[i].image, -1);
    SW_RESERVE(*space, space->count + count);
    memmove(space->at + first + count, space->at + end, (space->count - end) * sizeof fresh);
    memcpy(space->at + first, pieces, count * sizeof fresh);
    space->count += count - (end - first);
}

/* "START-END PERMISSIONS OFFSET MAJOR:MINOR INODE PATH". False unless it is executable. */
static bool parse_mapping(char *line, struct sw_mapped_file *out)
{
    line[strcspn(line, "\n")] = '\0';
    out->start = strtoull(line, &line, 16);
    out->end = *line ? strtoull(line + 1, &line, 16) : 0;
    if (strlen(line) < strlen(" r-xp 0 0:0 0") || line[3] != 'x')
        return false;
    out->offset = strtoull(line + strlen(" r-xp"), &line, 16);
    unsigned long major = strtoul(line, &line, 16), minor = *line ? strtoul(line + 1, &line, 16) : 0;
    out->device = makedev(major, minor);
    out->inode = strtoull(line, &line, 10);
    out->path = line + strspn(line, " ");
    return true;
}

int sw_space_read(sw_space *space, struct sw_images *images, pid_t pid)
{
    FILE *file = sw_proc_open(pid, "maps");
    if (!file)
        return errno;
    SW_AUTOFREE char *line = NULL;
    struct sw_mapped_file mapped;
    for (size_t size = 0; getline(&line, &size, file) > 0;)
        if (parse_mapping(line, &mapped))
            sw_space_map(space, images, &mapped, pid);
    fclose(file);
    return 0;
}

sw_space sw_space_copy(const sw_space *space)
{
    sw_space copy = {0};
    SW_EACH (mapping, *space) {
        *SW_PUSH(copy) = *mapping;
        sw_image_use(mapping->image, 1);
    }
    return copy;
}

void sw_space_release(sw_space *space)
{
    SW_EACH (mapping, *space)
        sw_image_use(mapping->image, -1);
    free(space->at);
    *space = (sw_space){0};
}
