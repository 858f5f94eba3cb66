/* Cube files. An input is one of
 *   a JSON object, whose members become the attrs of a small cube, as the report is one;
 *   the members of a .cubex, each after a line "--- NAME";
 *   a file as it is. */
#include <jansson.h>
#include <stdio.h>

#include "cube/cubex.h"
#include "cube/file.h"
#include "fuzz.h"

#define INPUT "input.cube"

static void write_with_attrs(const uint8_t *data, size_t size)
{
    struct sw_cube *cube = sw_cube_new();
    uint32_t time = sw_cube_add_metric(cube, &(struct sw_cube_metric){"time", "Time", "", "sec", SW_NONE});
    uint32_t region = sw_cube_add_region(cube, &(struct sw_cube_region){"main"});
    uint32_t node = sw_cube_add_node(cube, &(struct sw_cube_node){SW_NONE, region});
    for (uint32_t rank = 0; rank < 2; rank++)
        sw_cube_add(cube, time, node, sw_cube_add_location(cube, &(struct sw_cube_location){"host", .rank = rank}), 1);
    json_t *attrs = json_loadb((const char *)data, size, 0, NULL), *value;
    const char *key;
    json_object_foreach (attrs, key, value) {
        SW_AUTOFREE char *text = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
        sw_cube_set_attr(cube, key, text);
    }
    FILE *file = fopen(INPUT, "we");
    fuzz_require(file && !sw_cube_write(cube, file, INPUT) && fclose(file) == 0, "a cube can be written");
    json_decref(attrs);
    sw_cube_free(cube);
}

static void write_archive(struct fuzz_span rest)
{
    fuzz_bytes archive = {0};
    for (struct fuzz_span member, name; fuzz_split(&rest, "\n--- ", &member);) {
        if (!fuzz_split(&member, "\n", &name))
            continue;
        struct sw_tar_header header = {.magic = "ustar"};
        memcpy(header.name, name.at, SW_MIN(name.size, sizeof header.name - 1));
        snprintf(header.size, sizeof header.size, "%o", (unsigned)member.size);
        fuzz_append(&archive, &header, sizeof header);
        fuzz_append(&archive, member.at, member.size);
        SW_EXTEND(archive, (archive.count + SW_TAR_BLOCK - 1) / SW_TAR_BLOCK * SW_TAR_BLOCK);
    }
    fuzz_write(INPUT, archive.at, archive.count);
    free(archive.at);
}

static void convert(const char *name)
{
    if (FUZZ_RUN("cube", "convert", INPUT, "-o", name) == 0)
        fuzz_require(FUZZ_RUN("cube", "dump", name, "--inclusive") == 0, "a cube that we wrote can be read");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_begin(data, size);
    bool has_report = size && *data == '{';
    if (has_report)
        write_with_attrs(data, size);
    else if (size > 4 && memcmp(data, "--- ", 4) == 0)
        write_archive((struct fuzz_span){data + 4, size - 4});
    else
        fuzz_write(INPUT, data, size);
    if (FUZZ_RUN("cube", "dump", INPUT, "--format", "json") != 0)
        return 0;
    if (fuzz_sometimes(8)) {
        convert("copy.cubex");
        convert("copy.cube.gz");
    }
    /* Without a report in the cube, each of the others has to load and run the patterns. */
    unsigned odds = has_report ? 8 : 400;
    if (fuzz_sometimes(odds / 4))
        FUZZ_RUN("report", INPUT, "--hotspots");
    if (fuzz_sometimes(odds))
        FUZZ_RUN("report", INPUT, "--format", "markdown");
    if (fuzz_sometimes(odds))
        FUZZ_RUN("report", INPUT, INPUT);
    if (fuzz_sometimes(odds))
        FUZZ_RUN("report", INPUT, "--group-by", "host,pod,program,function,stack");
    if (fuzz_sometimes(odds))
        FUZZ_RUN("check", INPUT, "-b", "time in main < 5%", "-b", "runtime < 1s", "--baseline", INPUT, "--junit",
                 "j.xml");
    if (fuzz_sometimes(odds) && FUZZ_RUN("cube", "diff", INPUT, INPUT, "-o", "copy.cube") == 0)
        FUZZ_RUN("report", "copy.cube");
    if (fuzz_sometimes(odds))
        FUZZ_RUN("cube", "cut", INPUT, "--root", "*/*", "-o", "copy.cube");
    if (fuzz_sometimes(4 * odds))
        FUZZ_RUN("view", INPUT, INPUT, "--baseline", INPUT, "--source", "none", "-o", "page.html");
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    return (size && *data == '{' ? fuzz_mutate_json : fuzz_mutate_text)(data, size, room, seed);
}
