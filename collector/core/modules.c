/* The executable and libraries that return addresses lie in, with their paths and build IDs. */
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>

#include "core/core.h"
#include "core/map.h"
#include "core/stack.h"
#include "launch/launch.h"

enum { LONGEST_BUILD_ID = 64, RECENT_MODULES = 8 };

/* A loaded segment. */
struct segment {
    uintptr_t start, end, bias;
    uint32_t module, epoch;
};

struct search {
    uintptr_t address;
    struct segment segment;
    const char *name;
    char build_id[2 * LONGEST_BUILD_ID + 1];
};

uint32_t swc_module_epoch;
static struct swc_map modules; /* by a hash of name, place and build ID */
static __thread struct segment recent[RECENT_MODULES] __attribute__((tls_model("initial-exec")));

SWC_NEXT(dlclose)

/* Another library may take the same addresses. dlopen is left alone: it searches relative to its caller. */
SW_API int dlclose(void *handle)
{
    int result = next_dlclose()(handle);
    __atomic_add_fetch(&swc_module_epoch, 1, __ATOMIC_RELAXED);
    return result;
}

/* The linker's names for the start of this library and the end of its code. */
extern const char library_start[] __asm__("__ehdr_start") __attribute__((visibility("hidden")));
extern const char library_code_end[] __asm__("__etext") __attribute__((visibility("hidden")));

bool swc_module_is_collector(uintptr_t address)
{
    return address >= (uintptr_t)library_start && address < (uintptr_t)library_code_end;
}

static void read_build_id(const uint8_t *notes, size_t size, size_t alignment, char *text)
{
    const size_t pad = alignment - 1;
    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= size;) {
        const ElfW(Nhdr) *note = (const ElfW(Nhdr) *)(notes + at);
        size_t start = (at + sizeof *note + note->n_namesz + pad) & ~pad;
        if (start + note->n_descsz > size)
            return;
        if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof "GNU" &&
            memcmp(note + 1, "GNU", sizeof "GNU") == 0 && note->n_descsz <= LONGEST_BUILD_ID) {
            for (size_t i = 0; i < 2 * (size_t)note->n_descsz; i++)
                text[i] = "0123456789abcdef"[notes[start + i / 2] >> (i % 2 ? 0 : 4) & 15];
            return;
        }
        at = (start + note->n_descsz + pad) & ~pad;
    }
}

static int try_object(struct dl_phdr_info *object, size_t size, void *data)
{
    (void)size;
    struct search *search = data;
    const ElfW(Phdr) *end = object->dlpi_phdr + object->dlpi_phnum;
    for (const ElfW(Phdr) *header = object->dlpi_phdr; header < end; header++) {
        uintptr_t start = object->dlpi_addr + header->p_vaddr;
        if (header->p_type == PT_LOAD && search->address - start < header->p_memsz) {
            search->segment = (struct segment){start, start + header->p_memsz, object->dlpi_addr};
            search->name = object->dlpi_name;
        }
    }
    for (const ElfW(Phdr) *header = object->dlpi_phdr; search->name && header < end; header++)
        if (header->p_type == PT_NOTE)
            read_build_id((const uint8_t *)(object->dlpi_addr + header->p_vaddr), header->p_memsz,
                          header->p_align == 8 ? 8 : 4, search->build_id);
    return search->name != NULL;
}

/* Locked. The file mapped at an address, or NULL. The loader has no name for the executable, and only a relative
 * one for some libraries, which is useless once the program has changed directory. */
static const char *mapped_file(uintptr_t address)
{
    static char line[PATH_MAX + 128], block[4096];
    const char *file = NULL;
    size_t length = 0;
    int descriptor = swc_file_open("/proc/self/maps", O_RDONLY);
    for (long size; !file && (size = swc_file_read(descriptor, block, sizeof block)) > 0;) {
        for (long i = 0; i < size && !file; i++) {
            if (block[i] != '\n') {
                line[length] = block[i];
                length += length + 1 < sizeof line;
                continue;
            }
            line[length] = '\0';
            length = 0;
            char *dash;
            if (strtoul(line, &dash, 16) <= address && *dash && address < strtoul(dash + 1, NULL, 16))
                file = strchr(line, '/');
        }
    }
    swc_file_close(descriptor);
    return file;
}

static uint32_t define(const struct search *search)
{
    uint64_t key = sw_launch_hash(0, search->name, strlen(search->name));
    key = sw_launch_hash(key, search->build_id, sizeof search->build_id);
    key = sw_launch_hash(key, &search->segment.bias, sizeof search->segment.bias);
    SWC_LOCKED;
    uint32_t module = (uint32_t)swc_map_get(&modules, key);
    if (!module) {
        const char *file = search->name[0] == '/' ? NULL : mapped_file(search->address);
        module =
            swc_output_define((struct sw_def){SW_DEF_MODULE, .module = {file ? file : search->name, search->build_id}});
        swc_map_set(&modules, key, module);
    }
    return module;
}

struct swc_place swc_module_place(uintptr_t address)
{
    uint32_t epoch = __atomic_load_n(&swc_module_epoch, __ATOMIC_RELAXED);
    for (const struct segment *known = recent; known < recent + RECENT_MODULES; known++)
        if (known->epoch == epoch && address >= known->start && address < known->end)
            return (struct swc_place){known->module, address - known->bias};
    struct search search = {address};
    if (!dl_iterate_phdr(try_object, &search))
        return (struct swc_place){0, address};
    search.segment.module = define(&search);
    search.segment.epoch = epoch;
    memmove(recent + 1, recent, sizeof recent - sizeof *recent);
    recent[0] = search.segment;
    return (struct swc_place){search.segment.module, address - search.segment.bias};
}
