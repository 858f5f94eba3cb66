/* Follows the modules that the process loads, and prepares their functions before they first run.
 *
 * The start files make each module call __gmon_start__, if there is one, ahead of its constructors. That tells of
 * dlopen without a wrapper, which would change where it searches. The loader's lock keeps these calls apart. */
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/system.h"
#include "functions/filter.h"
#include "functions/patch.h"
#include "launch/launch.h"
#include "launch/programs.h"
#include "launch/settings.h"

enum { DEFAULT_DEPTH = 1000 };

/* Never freed, since other threads may be reading the list. */
struct module {
    struct module *next;
    uint64_t identity;
    uintptr_t bias, start, end;
    bool loaded, wants_nameless;
    uint32_t first_patched, last_patched;
    struct swf_thunks thunks;
    char name[];
};

static struct module *modules;
static bool found_any;

static const struct module *module_at(uintptr_t address)
{
    const struct module *module = __atomic_load_n(&modules, __ATOMIC_ACQUIRE);
    while (module && address - module->start >= module->end - module->start)
        module = __atomic_load_n(&module->next, __ATOMIC_ACQUIRE);
    return module;
}

bool swf_wants_nameless(uintptr_t address)
{
    const struct module *module = module_at(address);
    return module && module->wants_nameless;
}

const char *swf_name_by_offset(uintptr_t address, char *name, size_t size)
{
    const struct module *module = module_at(address);
    snprintf(name, size, "%s+0x%" PRIxPTR, module ? module->name : "", address - (module ? module->bias : 0));
    return name;
}

static uint64_t identity_of(const struct dl_phdr_info *object)
{
    uint64_t hash = sw_launch_hash(0, object->dlpi_name, strlen(object->dlpi_name));
    hash = sw_launch_hash(hash, &object->dlpi_addr, sizeof object->dlpi_addr);
    for (const ElfW(Phdr) *header = object->dlpi_phdr; header < object->dlpi_phdr + object->dlpi_phnum; header++) {
        uintptr_t address = object->dlpi_addr + header->p_vaddr;
        hash = sw_launch_hash(hash, header, sizeof *header);
        if (header->p_type == PT_NOTE && swf_image_segment(&(struct swf_image){object}, address, PF_R))
            hash = sw_launch_hash(hash, (const void *)address, header->p_filesz);
    }
    return hash;
}

static struct module *known(const struct dl_phdr_info *object)
{
    uint64_t identity = identity_of(object);
    struct module *module = modules;
    while (module && module->identity != identity)
        module = module->next;
    return module;
}

/* False if it was unloaded and loaded again in the same place. */
static bool keeps_patches(const struct module *module)
{
    for (uint32_t number = module->first_patched; number && number <= module->last_patched; number++) {
        const struct swf_function *function = &swf_functions[number];
        bool patched = function->resume && swf_is_patched(function);
        if (function->resume && !__atomic_load_n(&function->off, __ATOMIC_SEQ_CST))
            return patched;
    }
    return true;
}

static int mark_loaded(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    struct module *module = known(object);
    if (module)
        module->loaded = keeps_patches(module);
    return 0;
}

static void forget_unloaded(void)
{
    for (struct module *module = modules; module; module = module->next)
        module->loaded = false;
    dl_iterate_phdr(mark_loaded, NULL);
    for (struct module **link = &modules, *module; (module = *link);) {
        if (module->loaded) {
            link = &module->next;
            continue;
        }
        __atomic_store_n(link, module->next, __ATOMIC_RELEASE);
        swf_functions_forget(module->start, module->end);
        if (module->thunks.code)
            munmap(module->thunks.code, module->thunks.size);
    }
}

static void register_hooked(const struct swf_image *image)
{
    for (const struct swf_symbol *symbol = image->symbols; symbol < image->symbols + image->count; symbol++) {
        uint32_t number = swf_function_add(symbol->address, symbol->wanted ? symbol->name : NULL);
        if (number) {
            swf_functions[number].off = !symbol->wanted;
            swf_function_publish(number);
        }
        found_any |= symbol->wanted;
    }
}

static const char *patch(struct module *module, struct swf_image *image)
{
    bool any = false;
    for (size_t i = 0; i < image->count; i++)
        any |= image->symbols[i].wanted;
    found_any |= any;
    const char *failure = any ? swf_patch(image, &module->thunks) : NULL;
    for (const struct swf_symbol *symbol = image->symbols; !failure && symbol < image->symbols + image->count;
         symbol++) {
        char name[NAME_MAX];
        if (symbol->number) {
            module->first_patched = module->first_patched ? module->first_patched : symbol->number;
            module->last_patched = symbol->number;
        } else if (symbol->wanted) {
            swf_note_untraceable(symbol->name ? symbol->name : swf_name_by_offset(symbol->address, name, sizeof name),
                                 symbol->obstacle);
        }
    }
    return failure;
}

static void prepare(struct module *module, const struct dl_phdr_info *object, const char *path)
{
    struct swf_image image;
    const char *failure = swf_image_read(object, path, &image);
    module->wants_nameless = swf_filter_wants(NULL) && !swf_filter_excludes(NULL);
    if (!failure && image.calls_hooks) {
        register_hooked(&image);
        found_any |= module->wants_nameless;
    } else if (!failure) {
        failure = patch(module, &image);
    }
    if (failure)
        swf_note_untraceable(module->name, failure);
    swf_image_release(&image);
}

/* The collector's libraries are in one folder. */
static char own_folder[PATH_MAX];

static bool is_ours(const char *path)
{
    return strncmp(path, own_folder, strlen(own_folder)) == 0 && !strchr(path + strlen(own_folder), '/');
}

static int add_if_new(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    if (known(object))
        return 0;
    char program[PATH_MAX] = "";
    bool is_program = !*object->dlpi_name && readlink("/proc/self/exe", program, sizeof program - 1) > 0;
    const char *path = is_program ? program : object->dlpi_name, *name = basename(path);
    struct module *module = swf_keep(sizeof *module + strlen(name) + 1);
    if (!module)
        return 0;
    *module = (struct module){modules, identity_of(object), object->dlpi_addr, UINTPTR_MAX};
    memcpy(module->name, name, strlen(name) + 1);
    for (const ElfW(Phdr) *header = object->dlpi_phdr; header < object->dlpi_phdr + object->dlpi_phnum; header++) {
        if (header->p_type == PT_LOAD) {
            module->start = SW_MIN(module->start, module->bias + header->p_vaddr);
            module->end = SW_MAX(module->end, module->bias + header->p_vaddr + header->p_memsz);
        }
    }
    __atomic_store_n(&modules, module, __ATOMIC_RELEASE);
    if (!is_ours(path) && swf_filter_select(path, is_program))
        prepare(module, object, path);
    return 0;
}

static bool start(void)
{
    const char *patterns = getenv(SW_ENV_FUNCTIONS), *depth = getenv(SW_ENV_FUNCTION_DEPTH);
    Dl_info self;
    if (!patterns || !getenv(SW_ENV_OUTPUT) || !dladdr(&modules, &self))
        return false;
    enum sw_program_kind kind = sw_program_kind();
    if (kind == SW_PROGRAM_LAUNCHER || kind == SW_PROGRAM_HELPER)
        return false;
    snprintf(own_folder, sizeof own_folder, "%.*s", (int)(basename(self.dli_fname) - self.dli_fname), self.dli_fname);
    swf_settings = (struct swf_settings){depth ? (uint32_t)strtoul(depth, NULL, 10) : DEFAULT_DEPTH, !depth,
                                         !getenv(SW_ENV_NO_THROTTLE)};
    if (!swf_settings.throttle) /* events may then come as fast as they can be written */
        swc_flusher_start();
    if (swf_filter_start(patterns) && swf_table_start())
        return true;
    swc_out_of_memory();
    return false;
}

struct changes {
    unsigned long long loads, unloads;
};

static int count_changes(struct dl_phdr_info *object, size_t size, void *changes)
{
    (void)size;
    *(struct changes *)changes = (struct changes){object->dlpi_adds, object->dlpi_subs};
    return 1;
}

/* Also a constructor, for a program that has a __gmon_start__ of its own. */
__attribute__((constructor)) static void follow_loader(void)
{
    static enum { NEW, ACTIVE, IDLE } state;
    static struct changes seen;
    if (!environ || !*program_invocation_short_name) /* the C library is not ready */
        return;
    SWC_KEEP_ERRNO;
    if (state == NEW)
        state = start() ? ACTIVE : IDLE;
    struct changes now = seen, before = seen;
    if (state == ACTIVE)
        dl_iterate_phdr(count_changes, &now);
    seen = now;
    if (now.unloads != before.unloads)
        forget_unloaded();
    if (now.loads != before.loads) {
        dl_iterate_phdr(add_if_new, NULL);
        swf_note_the_rest();
    }
}

SW_API void __gmon_start__(void) { follow_loader(); }

__attribute__((destructor)) static void at_unload(void)
{
    if (!modules || !swc_self || swc_self->frame || !swc_process_is_own())
        return;
    swf_notes_write();
    if (!found_any)
        swc_fact("warning", "--functions matched no function that has a symbol. The system's libraries need a pattern, "
                            "such as --functions='*@libname'.");
}
