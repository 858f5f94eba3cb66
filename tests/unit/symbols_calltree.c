/* Call trees from written traces. Frames are named by the trace's own symbols, or lie in this test program. */
#include <criterion/criterion.h>
#include <dlfcn.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <unistd.h>

#include "stallwatch/writer.h"
#include "symbols/binary.h"
#include "symbols/calltree.h"
#include "symbols/resolve.h"

static char directory[] = "/tmp/stallwatch-calltree-XXXXXX";
static SW_VEC(char *) files;
static struct sw_writer *writer;
static uint32_t counts[SW_DEF_KIND_END];
static struct sw_trace *trace;
static struct sw_cube *cube;
static struct sw_calltree *tree;

static void set_up(void) { cr_assert(mkdtemp(directory)); }

static void close_all(void)
{
    sw_calltree_free(tree);
    sw_cube_free(cube);
    sw_trace_close(trace);
}

static void tear_down(void)
{
    close_all();
    SW_EACH (file, files) {
        unlink(*file);
        free(*file);
    }
    free(files.at);
    cr_expect_eq(rmdir(directory), 0, "a temporary file is left");
}

TestSuite(calltree, .init = set_up, .fini = tear_down);

static const char *new_file(const char *suffix)
{
    char *path = sw_format("%s/%zu%s", directory, files.count, suffix);
    return *SW_PUSH(files) = path;
}

static uint32_t define(struct sw_def def)
{
    def.id = ++counts[def.kind];
    cr_assert_eq(sw_writer_define(writer, &def), 0);
    return def.id;
}

static void end_process(void)
{
    cr_assert(!writer || sw_writer_finish(writer) == 0);
    sw_writer_free(writer);
    writer = NULL;
}

static uint32_t enter(uint32_t parent, const char *name)
{
    uint32_t paradigm = strncmp(name, "MPI_", 4) == 0 ? SW_PARADIGM_MPI : SW_PARADIGM_USER;
    uint32_t region = define((struct sw_def){SW_DEF_REGION, .region = {.name = name, .paradigm = paradigm}});
    return define((struct sw_def){SW_DEF_PATH, .path = {parent, region}});
}

/* Returns its root path, "app". */
static uint32_t begin_process(int32_t rank)
{
    end_process();
    memset(counts, 0, sizeof counts);
    cr_assert_eq(sw_writer_create(new_file(SW_PROCESS_SUFFIX), NULL, &writer), 0);
    define((struct sw_def){SW_DEF_PROCESS, .process = {.rank = rank, .world_size = 2, .ticks_per_second = 1}});
    return enter(0, "app");
}

static uint32_t add_module(const char *path, const char *build_id)
{
    return define((struct sw_def){SW_DEF_MODULE, .module = {path, build_id}});
}

static uint32_t frame(uint32_t parent, uint32_t module, uint64_t address)
{
    return define((struct sw_def){SW_DEF_PATH, .path = {parent, 0, module, address}});
}

/* A frame at a new address, with a symbol; it makes its call at that line of halo.c unless the line is 0. */
static uint32_t function(uint32_t parent, uint32_t module, const char *name, uint32_t line)
{
    uint64_t address = counts[SW_DEF_PATH];
    define((struct sw_def){SW_DEF_SYMBOL,
                           .symbol = {module, address, name, .call_file = line ? "/src/halo.c" : "", line}});
    return frame(parent, module, address);
}

static void build(void)
{
    end_process();
    close_all();
    struct sw_error *error = sw_trace_open(directory, &trace);
    cr_assert_null(error, "%s", sw_error_message(error));
    cube = sw_cube_new();
    tree = sw_calltree_new(trace, NULL, cube);
}

static uint32_t node_of(uint32_t path) { return sw_calltree_node(tree, 0, path); }

/* `expected` has the names from the root down, each with the line of its call if there is one: "app/f/g@12". */
static void expect_node(uint32_t node, const char *expected)
{
    SW_AUTOFREE char *text = sw_strdup("");
    for (; node != SW_NONE; node = cube->nodes.at[node].parent) {
        const struct sw_cube_node *at = &cube->nodes.at[node];
        SW_AUTOFREE char *line = at->call_line ? sw_format("@%u", at->call_line) : sw_strdup(""), *below = text;
        text = sw_format("/%s%s%s", cube->regions.at[at->region].name, line, below);
    }
    cr_expect_str_eq(text + 1, expected, "got %s, not %s", text + 1, expected);
}

Test(calltree, processes_share_nodes_whatever_their_ids)
{
    uint32_t first = enter(enter(begin_process(0), "solve"), "MPI_Send");
    uint32_t root = begin_process(1), other = enter(root, "MPI_Send"), second = enter(enter(root, "solve"), "MPI_Send");
    build();
    expect_node(node_of(first), "app/solve/MPI_Send");
    expect_node(sw_calltree_node(tree, 1, other), "app/MPI_Send");
    cr_expect_eq(sw_calltree_node(tree, 1, second), node_of(first));
}

Test(calltree, calls_from_one_function_differ_only_by_their_line)
{
    uint32_t root = begin_process(0), app = add_module("/gone/app", "aa11"), calls[5];
    const uint32_t lines[] = {16, 19, 16, 0, 0};
    for (size_t i = 0; i < SW_COUNT(calls); i++)
        calls[i] = enter(function(root, app, "halo", lines[i]), "MPI_Send");
    build();
    expect_node(node_of(calls[0]), "app/halo/MPI_Send@16");
    expect_node(node_of(calls[1]), "app/halo/MPI_Send@19");
    cr_expect_eq(node_of(calls[2]), node_of(calls[0]));
    cr_expect_eq(node_of(calls[3]), node_of(calls[4]));
}

Test(calltree, start_up_and_binding_frames_are_left_out_only_at_the_ends)
{
    uint32_t root = begin_process(0), app = add_module("/gone/app", "aa11");
    uint32_t libc = add_module("/gone/libc.so.6", "bb22"), binding = add_module("/gone/libmpi_mpifh.so.40", "cc33");
    uint32_t start = function(function(root, app, "_start", 0), libc, "__libc_start_main", 0);
    uint32_t in_main = function(frame(start, libc, 0x2000), app, "main", 5);
    uint32_t in_binding = function(in_main, binding, "pmpi_send_", 0);
    uint32_t send = enter(frame(in_binding, binding, 0x3000), "MPI_Send");
    uint32_t callback = enter(function(in_binding, app, "clone", 9), "MPI_Wtime");
    uint32_t thread = enter(function(function(root, libc, "start_thread", 0), app, "work", 0), "MPI_Send");
    uint32_t stripped = frame(frame(frame(root, app, 0x1000), libc, 0x2100), app, 0x1abc);
    uint32_t sort = enter(frame(stripped, libc, 0x2200), "MPI_Wtime");
    build();
    expect_node(node_of(send), "app/main/MPI_Send@5");
    expect_node(node_of(callback), "app/main/pmpi_send_@5/clone/MPI_Wtime@9");
    expect_node(node_of(thread), "app/work/MPI_Send");
    expect_node(node_of(sort), "app/app+0x1abc/libc.so.6+0x2200/MPI_Wtime");
}

Test(calltree, lost_definitions_become_unknown)
{
    uint32_t root = begin_process(0), in_no_module = frame(root, 77, 0x10), call = enter(in_no_module, "MPI_Send");
    uint32_t no_region = define((struct sw_def){SW_DEF_PATH, .path = {root, 77}});
    uint32_t lost = ++counts[SW_DEF_PATH], orphan = enter(lost, "MPI_Recv");
    build();
    expect_node(node_of(call), "app/(code in no known file)/MPI_Send");
    expect_node(node_of(no_region), "app/(unknown)");
    expect_node(node_of(orphan), "(unknown)/MPI_Recv");
    const uint32_t others[] = {0, lost, in_no_module, orphan + 1, UINT32_MAX};
    for (size_t i = 0; i < SW_COUNT(others); i++)
        expect_node(node_of(others[i]), "(unknown)");
}

Test(calltree, a_very_deep_stack_needs_no_recursion)
{
    uint32_t path = begin_process(0), app = add_module("/gone/app", "aa11");
    for (uint32_t id = path + 1; id <= 100001; path = id++)
        sw_writer_define(writer, &(struct sw_def){SW_DEF_PATH, id, .path = {path, 0, app, 0x10}});
    counts[SW_DEF_PATH] = path;
    path = enter(path, "MPI_Send");
    build();
    size_t depth = 0;
    for (uint32_t node = node_of(path); node != SW_NONE; node = cube->nodes.at[node].parent)
        depth++;
    cr_expect_eq(depth, 100002);
}

Test(calltree, gaps_are_named_for_the_calls_on_either_side)
{
    uint32_t root = begin_process(0), app = add_module("/gone/app", "aa11");
    uint32_t paths[] = {
        enter(function(root, app, "halo", 19), "MPI_Wait"),
        enter(function(root, app, "halo", 16), "MPI_Irecv"),
        enter(function(root, app, "ns::Comm::reverse(int)", 0), "MPI_Wait"),
        enter(root, "MPI_Finalize"),
    };
    build();
    uint32_t within = node_of(root), wait = node_of(paths[0]), receive = node_of(paths[1]);
    uint32_t gap = sw_calltree_gap(tree, within, wait, receive);
    expect_node(gap, "app/(between calls)/code between halo.c:19 and halo.c:16@19");
    cr_expect_str_eq(cube->nodes.at[gap].call_file, "/src/halo.c");
    cr_expect_eq(cube->regions.at[cube->nodes.at[gap].region].role, SW_ROLE_GAP);
    cr_expect_eq(sw_calltree_gap(tree, within, wait, receive), gap);
    expect_node(sw_calltree_gap(tree, within, node_of(paths[2]), node_of(paths[3])),
                "app/(between calls)/code between MPI_Wait in Comm::reverse and MPI_Finalize");
    expect_node(sw_calltree_gap(tree, within, SW_NONE, receive), "app/(between calls)/code before halo.c:16");
    expect_node(sw_calltree_gap(tree, within, wait, SW_NONE), "app/(between calls)/code after halo.c:19@19");
}

static uint64_t call_address;

__attribute__((noinline)) static void note_call_address(void)
{
    Dl_info info;
    struct link_map *map;
    cr_assert(dladdr1(__builtin_return_address(0), &info, (void **)&map, RTLD_DL_LINKMAP));
    call_address = (uintptr_t)__builtin_return_address(0) - 1 - map->l_addr;
}

enum { INNER_LINE = __LINE__ + 1, OUTER_LINE = __LINE__ + 4 };
__attribute__((always_inline)) static inline void inner(void) { note_call_address(); }
__attribute__((noinline)) static void outer(void)
{
    inner();
    __asm__ volatile(""); /* no tail call */
}

/* Writes a call from inner() in this program, under a name that is a link to it. NULL stands for its true build ID. */
static uint32_t write_own_call(const char *build_id)
{
    SW_AUTOFREE char *program = realpath("/proc/self/exe", NULL);
    const char *link = new_file("");
    cr_assert_eq(symlink(program, link), 0);
    int file = open(program, O_RDONLY);
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file, ELF_C_READ, NULL);
    const void *bytes;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);
    SW_AUTOFREE char *own_id = sw_build_id_text(bytes, size);
    elf_end(elf);
    close(file);
    outer();
    uint32_t root = begin_process(0);
    return enter(frame(root, add_module(link, build_id ?: own_id), call_address), "note_call_address");
}

Test(calltree, saved_symbols_have_inlined_frames_and_outlive_the_binary)
{
    uint32_t call = write_own_call(NULL);
    SW_AUTOFREE char *expected = sw_format("app/outer/inner@%d/note_call_address@%d", OUTER_LINE, INNER_LINE);
    build();
    expect_node(node_of(call), expected);
    cr_assert_null(sw_symbols_save(trace, NULL, new_file(SW_SYMBOLS_SUFFIX)));
    unlink(files.at[0]);
    build();
    expect_node(node_of(call), expected);
    const struct sw_cube_node *node = &cube->nodes.at[node_of(call)];
    const struct sw_cube_region *region = &cube->regions.at[cube->nodes.at[node->parent].region];
    cr_expect(sw_has_suffix(node->call_file, "/" __FILE__) && sw_has_suffix(region->file, "/" __FILE__));
    cr_expect_eq(region->begin_line, INNER_LINE);
}

Test(calltree, a_file_of_another_build_names_nothing)
{
    uint32_t call = write_own_call("0123456789abcdef");
    build();
    cr_assert_null(sw_symbols_save(trace, NULL, new_file(SW_SYMBOLS_SUFFIX)));
    build();
    SW_AUTOFREE char *expected = sw_format("app/0+0x%jx/note_call_address", (uintmax_t)call_address);
    expect_node(node_of(call), expected);
}

Test(calltree, saving_to_a_missing_directory_is_an_error)
{
    begin_process(0);
    build();
    const char *path = new_file("/x" SW_SYMBOLS_SUFFIX);
    struct sw_error *error = sw_symbols_save(trace, NULL, path);
    cr_assert_not_null(error);
    cr_expect(strstr(sw_error_message(error), path) && strstr(sw_error_message(error), "No such file"));
    sw_error_free(error);
}
