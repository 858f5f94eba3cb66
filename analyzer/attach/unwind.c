/* libdwfl has an unwinder too, but it reads each module's tables anew for every process, and follows a frame pointer
 * wherever it leads. Here a rule is looked up once for all processes. */
#include "attach/unwind.h"

#include <dwarf.h>

enum { MOST_OPERANDS = 16 };

struct walk {
    const struct sw_stack_sample *sample;
    uint64_t lowest; /* the address of the copy's first word */
    uint64_t registers[SW_REGISTER_COUNT];
    uint64_t cfa;
    bool was_interrupted; /* the program counter is no return address */
};

enum step { STEP_TAKEN, STEP_AT_END, STEP_FAILED };

static bool read_word(const struct walk *walk, uint64_t address, uint64_t *out)
{
    uint64_t offset = address - walk->lowest;
    if (offset % sizeof *out || offset / sizeof *out >= walk->sample->word_count)
        return false;
    *out = walk->sample->words[offset / sizeof *out];
    return true;
}

/* False if the operation is not one that only pushes a value. */
static bool operand_of(const struct walk *walk, const Dwarf_Op *op, uint64_t *out)
{
    bool is_based = op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31;
    uint64_t number = is_based ? (uint64_t)op->atom - DW_OP_breg0 : op->number;
    if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
        *out = op->atom - DW_OP_lit0;
    else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
        *out = op->number;
    else if (op->atom == DW_OP_call_frame_cfa)
        *out = walk->cfa;
    else if ((is_based || op->atom == DW_OP_bregx || op->atom == DW_OP_regx) && number < SW_REGISTER_COUNT)
        *out = walk->registers[number] + (is_based ? op->number : op->number2);
    else
        return false;
    return true;
}

static bool combine(unsigned atom, uint64_t *left, uint64_t right)
{
    if (atom == DW_OP_plus || atom == DW_OP_minus)
        *left += atom == DW_OP_plus ? right : -right;
    else if (atom == DW_OP_mul)
        *left *= right;
    else if (atom == DW_OP_and)
        *left &= right;
    else if (atom == DW_OP_shl)
        *left <<= right % 64;
    else if (atom == DW_OP_ge)
        *left = (int64_t)*left >= (int64_t)right;
    else
        return false;
    return true;
}

/* It knows what compilers, linkers and the C library put into the tables. */
static bool evaluate(const struct walk *walk, const Dwarf_Op *ops, size_t count, uint64_t *out)
{
    uint64_t operands[MOST_OPERANDS];
    size_t depth = 0;
    for (const Dwarf_Op *op = ops; op < ops + count && op->atom != DW_OP_stack_value; op++) {
        if (depth < MOST_OPERANDS && operand_of(walk, op, &operands[depth]))
            depth++;
        else if (depth && op->atom == DW_OP_plus_uconst)
            operands[depth - 1] += op->number;
        else if (depth > 1 && combine(op->atom, &operands[depth - 2], operands[depth - 1]))
            depth--;
        else if (!depth || op->atom != DW_OP_deref || !read_word(walk, operands[depth - 1], &operands[depth - 1]))
            return false;
    }
    if (depth)
        *out = operands[depth - 1];
    return depth;
}

/* Leaves `out` alone unless the step is taken. */
static enum step restore(const struct walk *walk, Dwarf_Frame *frame, int number, uint64_t *out)
{
    Dwarf_Op room[3], *ops;
    size_t count;
    uint64_t place;
    if (dwarf_frame_register(frame, number, room, &ops, &count) != 0)
        return STEP_FAILED;
    if (!count)
        return STEP_AT_END;
    if (!evaluate(walk, ops, count, &place))
        return STEP_FAILED;
    if (ops[count - 1].atom != DW_OP_stack_value && ops[count - 1].atom != DW_OP_regx)
        return read_word(walk, place, out) ? STEP_TAKEN : STEP_FAILED;
    *out = place;
    return STEP_TAKEN;
}

/* A register keeps its value if it has no rule, or if its place is below the copy: an epilogue has popped it then. */
static enum step follow_table(struct walk *walk, Dwarf_Frame *frame)
{
    Dwarf_Op *ops;
    size_t count;
    if (dwarf_frame_cfa(frame, &ops, &count) != 0 || !evaluate(walk, ops, count, &walk->cfa))
        return STEP_FAILED;
    struct walk caller = *walk;
    caller.registers[SW_REGISTER_SP] = walk->cfa;
    int return_column = dwarf_frame_info(frame, NULL, NULL, &caller.was_interrupted);
    for (int number = 0; number < SW_REGISTER_PC; number++)
        restore(walk, frame, number, &caller.registers[number]);
    enum step step = restore(walk, frame, return_column, &caller.registers[SW_REGISTER_PC]);
    *walk = caller;
    return step;
}

static enum step follow_frame_pointer(struct walk *walk)
{
    uint64_t *registers = walk->registers, frame = registers[SW_REGISTER_FP];
    if (frame < registers[SW_REGISTER_SP] || !read_word(walk, frame + sizeof frame, &registers[SW_REGISTER_PC]) ||
        !read_word(walk, frame, &registers[SW_REGISTER_FP]))
        return STEP_FAILED;
    registers[SW_REGISTER_SP] = frame + 2 * sizeof frame;
    walk->was_interrupted = false;
    return STEP_TAKEN;
}

/* False if the stack ends here. */
static bool add_frame(const sw_space *space, uint64_t address, struct sw_stack *stack)
{
    const struct sw_mapping *mapping = sw_space_find(space, address);
    if (stack->count == SW_MOST_FRAMES || (!mapping && stack->count))
        return false;
    stack->frames[stack->count++] = (struct sw_unwound_frame){mapping, address};
    return true;
}

static void walk_copy(const sw_space *space, const struct sw_stack_sample *sample, struct sw_stack *stack)
{
    static const unsigned char places[SW_REGISTER_COUNT] = {SW_REGISTER_PLACES};
    struct walk walk = {sample, sample->registers[places[SW_REGISTER_SP]], .was_interrupted = true};
    for (size_t i = 0; i < SW_REGISTER_COUNT; i++)
        walk.registers[i] = sample->registers[places[i]];
    enum step step = STEP_TAKEN;
    while (step == STEP_TAKEN && add_frame(space, walk.registers[SW_REGISTER_PC] - !walk.was_interrupted, stack) &&
           sample->is_wide) {
        const struct sw_unwound_frame *last = &stack->frames[stack->count - 1];
        struct sw_image *image = last->mapping ? last->mapping->image : NULL;
        Dwarf_Frame *frame = image && image->elf ? sw_image_frame(image, last->address - last->mapping->bias) : NULL;
        step = frame ? follow_table(&walk, frame) : follow_frame_pointer(&walk);
        /* Without tables, as in Go, the outermost frame is the one that a null frame pointer leads to. */
        if (!frame && image && step == STEP_FAILED && stack->count > 1 && !walk.registers[SW_REGISTER_FP])
            step = STEP_AT_END;
    }
    stack->is_cut = step != STEP_AT_END;
}

void sw_unwind(const sw_space *space, const struct sw_stack_sample *sample, struct sw_stack *out)
{
    out->count = 0;
    out->is_cut = false;
    out->in_kernel = sample->in_kernel;
    if (sample->registers) {
        walk_copy(space, sample, out);
        return;
    }
    for (const uint64_t *word = sample->words; word < sample->words + sample->word_count; word++)
        if (*word < (uint64_t)PERF_CONTEXT_MAX && !add_frame(space, *word - (out->count > 0), out))
            break;
}
