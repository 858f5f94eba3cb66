/* The executable and libraries that addresses lie in, with their paths and build IDs. A signal handler may ask too, so
 * nothing here takes the loader's lock. */
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <sys/auxv.h>

#include "core/core.h"
#include "core/map.h"
#include "core/stack.h"
#include "launch/launch.h"

enum { LONGEST_BUILD_ID = 64, MOST_SEGMENTS = 512, MOST_PLUMBING = 8 };
#define FOR_EVER UINT32_MAX /* the epoch of the executable, which is never unloaded */

/* Addresses of one module, or (module 0) of code in no file. */
struct segment {
    uintptr_t start, end, bias;
    uint32_t module;
    uint32_t epoch; /* in which it was last seen; the rest never changes */
};

struct object {
    struct segment segment;
    const char *name;
    const ElfW(Ehdr) * header; /* in memory; NULL if it is no ELF file */
};

uint32_t swc_module_epoch;
static struct swc_map modules; /* by a hash of name, place and build ID */
/* These only grow, under the lock, and are read without it. */
static struct segment segments[MOST_SEGMENTS];
static uint32_t plumbing[MOST_PLUMBING];
static size_t segment_count, plumbing_count;
static const char *own_path = "";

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

__attribute__((constructor)) static void find_own_path(void)
{
    Dl_info object;
    if (dladdr(library_start, &object) && object.dli_fname)
        own_path = object.dli_fname;
}

static bool is_in_own_folder(const char *name)
{
    size_t length = (size_t)(basename(own_path) - own_path);
    return length && strncmp(name, own_path, length) == 0 && !strchr(name + length, '/');
}

bool swc_module_is_plumbing(uint32_t module)
{
    for (size_t i = __atomic_load_n(&plumbing_count, __ATOMIC_ACQUIRE); i-- > 0;)
        if (plumbing[i] == module)
            return true;
    return false;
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

/* NULL unless an ELF file's header is there. */
static const ElfW(Ehdr) * header_at(uintptr_t address)
{
    return address && memcmp((const void *)address, ELFMAG, SELFMAG) == 0 ? (const ElfW(Ehdr) *)address : NULL;
}

/* Sets the object's bias. A tool that edits binaries may have moved their tables out of the first page. */
static void read_headers(struct object *object, char *build_id)
{
    enum { FIRST_PAGE = 4096 };
    const ElfW(Ehdr) *file = object->header;
    object->segment.bias = file->e_type == ET_EXEC ? 0 : (uintptr_t)file;
    const ElfW(Phdr) *first = (const ElfW(Phdr) *)((const char *)file + file->e_phoff), *end = first + file->e_phnum;
    if (file->e_phoff + file->e_phnum * sizeof *first > FIRST_PAGE)
        return;
    for (const ElfW(Phdr) *header = first; header < end; header++)
        if (header->p_type == PT_LOAD && header->p_offset == 0)
            object->segment.bias = (uintptr_t)file - header->p_vaddr;
    for (const ElfW(Phdr) *header = first; header < end; header++)
        if (header->p_type == PT_NOTE)
            read_build_id((const uint8_t *)(object->segment.bias + header->p_vaddr), header->p_memsz,
                          header->p_align == 8 ? 8 : 4, build_id);
}

/* The quick way. The loader has no name for the executable, and only a relative one for some libraries, which is
 * useless once the program has changed directory. */
static bool ask_loader(uintptr_t address, struct object *object)
{
#if defined(DLFO_STRUCT_HAS_EH_DBASE) && !defined(SW_PORTABLE)
    struct dl_find_object found;
    if (_dl_find_object((void *)address, &found) == 0 && found.dlfo_link_map->l_name[0] == '/') {
        *object = (struct object){{(uintptr_t)found.dlfo_map_start, (uintptr_t)found.dlfo_map_end},
                                  found.dlfo_link_map->l_name,
                                  header_at((uintptr_t)found.dlfo_map_start)};
        return object->header;
    }
#endif
    (void)address, (void)object;
    return false;
}

/* The first mapping of a file. Later ones may repeat its first page. */
struct file_start {
    uintptr_t address;
    unsigned long long inode;
};

/* A line of /proc/self/maps: start-end permissions offset device inode name. True if it holds the address. */
static bool read_mapping(char *line, uintptr_t address, struct file_start *file, struct object *object)
{
    enum { PERMISSIONS = 5 };
    struct segment segment = {strtoul(line, &line, 16)};
    segment.end = strtoul(line + 1, &line, 16);
    bool readable = line[1] == 'r', executable = line[3] == 'x';
    unsigned long long offset = strtoull(line + PERMISSIONS, &line, 16);
    unsigned long long inode = strtoull(strchrnul(line + 1, ' '), &line, 10);
    const char *name = line + strspn(line, " ");
    bool in_file = inode || strcmp(name, "[vdso]") == 0;
    if (in_file && offset == 0 && readable && (!inode || inode != file->inode))
        *file = (struct file_start){segment.start, inode};
    if (address < segment.start || address >= segment.end)
        return false;
    if (executable)
        *object = (struct object){segment, name, in_file && file->inode == inode ? header_at(file->address) : NULL};
    return true;
}

/* Locked. The name lasts until the next call. */
static void ask_kernel(uintptr_t address, struct object *object)
{
    static char line[PATH_MAX + 128], block[4096];
    struct file_start file = {0};
    bool found = false;
    size_t length = 0;
    static bool warned;
    int descriptor = swc_file_open("/proc/self/maps", O_RDONLY);
    if (descriptor < 0 && !warned)
        swc_warnings_add("Some functions have no names: /proc/self/maps could not be read.");
    warned |= descriptor < 0;
    for (long size; !found && (size = swc_file_read(descriptor, block, sizeof block)) > 0;) {
        for (long i = 0; i < size && !found; i++) {
            line[length] = block[i];
            if (block[i] != '\n') {
                length += length + 1 < sizeof line;
                continue;
            }
            line[length] = '\0';
            length = 0;
            found = read_mapping(line, address, &file, object);
        }
    }
    swc_file_close(descriptor);
}

/* Locked. */
static uint32_t define(struct object *object)
{
    char build_id[2 * LONGEST_BUILD_ID + 1] = "";
    read_headers(object, build_id);
    uint64_t key = sw_launch_hash(0, object->name, strlen(object->name));
    key = sw_launch_hash(key, build_id, sizeof build_id);
    key = sw_launch_hash(key, &object->segment.bias, sizeof object->segment.bias);
    uint32_t module = (uint32_t)swc_map_get(&modules, key);
    if (module)
        return module;
    module = swc_output_define((struct sw_def){SW_DEF_MODULE, .module = {object->name, build_id}});
    swc_map_set(&modules, key, module);
    if (plumbing_count < MOST_PLUMBING && (object->segment.bias == (uintptr_t)library_start ||
                                           is_in_own_folder(object->name) || strcmp(object->name, "[vdso]") == 0)) {
        plumbing[plumbing_count] = module;
        __atomic_store_n(&plumbing_count, plumbing_count + 1, __ATOMIC_RELEASE);
    }
    return module;
}

/* Locked. */
static void remember(const struct segment *seen)
{
    for (struct segment *known = segments; known < segments + segment_count; known++) {
        if (known->start == seen->start && known->end == seen->end && known->module == seen->module) {
            __atomic_store_n(&known->epoch, seen->epoch, __ATOMIC_RELAXED);
            return;
        }
    }
    if (segment_count < MOST_SEGMENTS && seen->end) {
        segments[segment_count] = *seen;
        __atomic_store_n(&segment_count, segment_count + 1, __ATOMIC_RELEASE);
    }
}

static struct swc_place look_up(uintptr_t address, uint32_t epoch)
{
    SWC_LOCKED;
    struct object object = {0};
    if (!ask_loader(address, &object)) {
        object = (struct object){0};
        ask_kernel(address, &object);
    }
    if (object.header)
        object.segment.module = define(&object);
    bool is_program = object.header && (uintptr_t)object.header + object.header->e_phoff == getauxval(AT_PHDR);
    object.segment.epoch = is_program ? FOR_EVER : epoch;
    remember(&object.segment);
    return (struct swc_place){object.segment.module, address - object.segment.bias};
}

struct swc_place swc_module_place(uintptr_t address)
{
    uint32_t epoch = __atomic_load_n(&swc_module_epoch, __ATOMIC_RELAXED);
    const struct segment *end = segments + __atomic_load_n(&segment_count, __ATOMIC_ACQUIRE);
    for (const struct segment *known = segments; known < end; known++) {
        uint32_t seen = __atomic_load_n(&known->epoch, __ATOMIC_RELAXED);
        if (address >= known->start && address < known->end && (seen == epoch || seen == FOR_EVER))
            return (struct swc_place){known->module, address - known->bias};
    }
    return look_up(address, epoch);
}
