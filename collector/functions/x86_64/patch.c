/* A patched function begins with a jump to its thunk. The thunk names the function to swf_entry, and holds the
 * instructions that the jump replaced. */
#include "functions/patch.h"

#include <cpuid.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "functions/x86_64/code.h"
#include "functions/x86_64/reserve.h"
#include "functions/x86_64/stubs.h"

enum { PAGE_BYTES = 4096, FETCH_BYTES = 16, REACH = INT32_MAX - PAGE_BYTES };

struct __attribute__((packed)) thunk {
    uint8_t push_rbp, push;
    uint32_t number;
    uint8_t jump[2];
    int32_t to_entry;
    uint8_t moved[SWF_MOST_MOVED_BYTES + 4];
};

uint32_t swf_saved_state;

/* libgcc's. */
struct bases {
    void *text, *data, *function;
};
const void *_Unwind_Find_FDE(void *address, struct bases *bases);

/* x87, SSE, AVX, AVX-512 and APX, as far as the system has them. */
static void choose_saved_state(void)
{
    unsigned a, b, c, d;
    if (__get_cpuid(1, &a, &b, &c, &d) && c & bit_OSXSAVE) {
        __asm__("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
        swf_saved_state = a & 0x800e7;
    }
}

static int protect(uintptr_t start, uintptr_t end, int protection)
{
    start &= -(uintptr_t)PAGE_BYTES;
    return mprotect((void *)start, end - start, protection);
}

static bool is_in_one_fetch(uintptr_t address, size_t size) { return address % FETCH_BYTES + size <= FETCH_BYTES; }

/* Bytes that are in one fetch change at once for the other processors. */
static void write_code(uintptr_t address, const void *bytes, size_t size)
{
    if (!is_in_one_fetch(address, size)) {
        memcpy((void *)address, bytes, size);
        return;
    }
    uint64_t word;
    uintptr_t start = SW_MIN(address, (address | (FETCH_BYTES - 1)) + 1 - sizeof word);
    memcpy(&word, (const void *)start, sizeof word);
    memcpy((char *)&word + (address - start), bytes, size);
    __asm__ volatile("xchg %0, (%1)" : "+r"(word) : "r"(start) : "memory");
}

static uintptr_t thunk_of(const struct swf_function *function)
{
    return function->resume - offsetof(struct thunk, moved);
}

static void jump_to_thunk(const struct swf_function *function, uint8_t jump[SWF_JUMP_BYTES])
{
    int32_t offset = (int32_t)(thunk_of(function) - swf_patch_point(function->address) - SWF_JUMP_BYTES);
    jump[0] = 0xe9;
    memcpy(jump + 1, &offset, sizeof offset);
}

bool swf_is_patched(const struct swf_function *function)
{
    uint8_t jump[SWF_JUMP_BYTES];
    jump_to_thunk(function, jump);
    return memcmp((const void *)swf_patch_point(function->address), jump, sizeof jump) == 0;
}

/* Where the jump cannot be taken back at once, the thunk is bridged. */
void swf_unpatch(const struct swf_function *function)
{
    static const uint8_t bridge[] = {0xeb, offsetof(struct thunk, moved) - 2};
    uintptr_t point = swf_patch_point(function->address);
    bool restores = is_in_one_fetch(point, SWF_JUMP_BYTES) && swf_is_patched(function);
    point = restores ? point : thunk_of(function);
    swf_lock();
    if (protect(point, point + 1, PROT_READ | PROT_WRITE | PROT_EXEC) == 0) {
        write_code(point, restores ? function->original : bridge, restores ? SWF_JUMP_BYTES : sizeof bridge);
        protect(point, point + 1, PROT_READ | PROT_EXEC);
    }
    swf_unlock();
}

/* Below the module if possible: the heap grows above a program. */
static uint8_t *map_near(const struct swf_image *image, size_t size)
{
    const struct swf_symbol *last = image->symbols + image->count - 1;
    uintptr_t low = image->symbols->address, high = last->address + last->size;
    for (int side = 0; side < 2; side++) {
        for (uintptr_t distance = 1 << 21; distance <= 1 << 30; distance *= 2) {
            uintptr_t hint = side ? high + (1 << 30) + (1 << 21) - distance : low - SW_MIN(low, distance + size);
            uint8_t *code = mmap((void *)(hint & -(uintptr_t)PAGE_BYTES), size, PROT_READ | PROT_WRITE,
                                 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            if (code == MAP_FAILED)
                return NULL;
            if (SW_MAX((uintptr_t)code + size, high) - SW_MIN((uintptr_t)code, low) < REACH)
                return code;
            munmap(code, size);
        }
    }
    return NULL;
}

/* What can be told without decoding. Code without unwinding rules of its own may not be entered by calls at all. */
static const char *first_obstacle(const struct swf_image *image, const struct swf_symbol *symbol)
{
    if (symbol->name && strstr(symbol->name, ".cold"))
        return "it is a part of a function";
    size_t size =
        symbol->size < SWF_JUMP_BYTES ? SIZE_MAX : swf_patch_point(symbol->address) + SWF_JUMP_BYTES - symbol->address;
    if (size > symbol->size)
        return "it is too short";
    const ElfW(Phdr) *segment = swf_image_segment(image, symbol->address, PF_X);
    size_t offset = symbol->address - image->object->dlpi_addr - segment->p_vaddr + segment->p_offset;
    if (segment->p_flags & PF_W || offset + size > image->file.size ||
        memcmp(image->file.bytes + offset, (const void *)symbol->address, size) != 0)
        return "its code may be changed by others";
    struct bases bases;
    if (!_Unwind_Find_FDE((void *)(symbol->address + size - 1), &bases) ||
        (uintptr_t)bases.function > symbol->address || symbol->address - (uintptr_t)bases.function > FETCH_BYTES)
        return "it has no unwinding information";
    return NULL;
}

static void make_thunk(struct swf_decoder *decoder, struct swf_symbol *symbol, struct thunk *thunk, const void *entry)
{
    if ((symbol->obstacle = swf_move_start(decoder, symbol, thunk->moved)))
        return;
    if (!(symbol->number = swf_function_add(symbol->address, symbol->name))) {
        symbol->obstacle = "there are too many functions";
        return;
    }
    struct thunk head = {0x55, 0x68, symbol->number, {0xff, 0x25}, (int32_t)((const uint8_t *)entry - thunk->moved)};
    memcpy(thunk, &head, offsetof(struct thunk, moved));
    struct swf_function *function = &swf_functions[symbol->number];
    function->resume = (uintptr_t)thunk->moved;
    memcpy(function->original, (const void *)swf_patch_point(symbol->address), sizeof function->original);
}

/* The first place holds the address of swf_entry, which is too far for a direct jump. */
static const char *make_thunks(struct swf_image *image, struct swf_decoder *decoder, struct swf_thunks *thunks)
{
    size_t count = 1;
    for (struct swf_symbol *symbol = image->symbols; symbol < image->symbols + image->count; symbol++) {
        if (symbol->wanted && !symbol->obstacle)
            symbol->obstacle = first_obstacle(image, symbol);
        count += symbol->wanted && !symbol->obstacle;
    }
    thunks->size = count * sizeof(struct thunk);
    if (!swf_find_jumps_in(image, decoder) || !(thunks->code = map_near(image, thunks->size)))
        return "out of memory";
    memcpy(thunks->code, &(uintptr_t){(uintptr_t)swf_entry}, sizeof(uintptr_t));
    struct thunk *thunk = (struct thunk *)thunks->code;
    for (struct swf_symbol *symbol = image->symbols; symbol < image->symbols + image->count; symbol++)
        if (symbol->wanted && !symbol->obstacle)
            make_thunk(decoder, symbol, ++thunk, thunks->code);
    return NULL;
}

/* The code stays executable meanwhile, for threads that are running already. */
static bool write_jumps(const struct swf_image *image)
{
    const struct swf_symbol *symbol = image->symbols, *end = symbol + image->count;
    while (symbol < end) {
        const ElfW(Phdr) *segment = swf_image_segment(image, symbol->address, PF_X);
        uintptr_t start = image->object->dlpi_addr + segment->p_vaddr, stop = start + segment->p_filesz;
        if (protect(start, stop, PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
            return false;
        for (; symbol < end && symbol->address < stop; symbol++) {
            uint8_t jump[SWF_JUMP_BYTES];
            if (!symbol->number)
                continue;
            jump_to_thunk(&swf_functions[symbol->number], jump);
            write_code(swf_patch_point(symbol->address), jump, sizeof jump);
        }
        if (!(segment->p_flags & PF_W))
            protect(start, stop, PROT_READ | PROT_EXEC);
    }
    return true;
}

const char *swf_patch(struct swf_image *image, struct swf_thunks *thunks)
{
    struct swf_decoder decoder;
    choose_saved_state();
    if (!swf_reserve_provide())
        return "out of memory";
    if (cs_open(CS_ARCH_X86, CS_MODE_64, &decoder.handle) != CS_ERR_OK)
        return "Capstone cannot decode x86-64";
    cs_option(decoder.handle, CS_OPT_DETAIL, CS_OPT_ON);
    decoder.instruction = cs_malloc(decoder.handle);
    const char *failure = decoder.instruction ? make_thunks(image, &decoder, thunks) : "out of memory";
    if (decoder.instruction)
        cs_free(decoder.instruction, 1);
    cs_close(&decoder.handle);
    if (failure)
        return failure;

    uint64_t all = UINT64_MAX, before = 0;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof all);
    swf_lock();
    bool written = mprotect(thunks->code, thunks->size, PROT_READ | PROT_EXEC) == 0 && write_jumps(image);
    swf_unlock();
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof all);
    return written ? NULL : "the system forbids changing its code";
}
