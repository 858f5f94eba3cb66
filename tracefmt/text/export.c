/* Prints a trace as text. A definition is declared just before its first use, under a label made from its name,
 * so the text does not depend on the ids in the trace. */
#include <inttypes.h>

#include "convert/sink.h"
#include "convert/walk.h"
#include "stallwatch/text.h"
#include "text/syntax.h"

/* A step of a call path, where equal paths are one. */
struct step {
    struct sw_path_def def;
    bool declared;
};

struct printer {
    const struct sw_trace *trace;
    FILE *out;
    struct sw_walk walk;

    /* Of the process being printed. */
    const struct sw_process *process;
    struct sw_intern labels[SW_DEF_KIND_END];
    SW_VEC(const char *) label_of[SW_DEF_KIND_END]; /* by id; NULL until it is declared */
    struct sw_intern frames;                        /* whose symbols are declared */
    SW_VEC(uint32_t) step_of;                       /* by path id */
    SW_VEC(struct step) steps;                      /* 0 is the empty path */
    SW_VEC(uint32_t) chain;
};

/* Stands in for a definition that damage took. */
static const char unknown[] = "(unknown)";

static void print_string(struct printer *printer, const char *text)
{
    bool plain = *text && *text != '#' && !sw_has_suffix(text, ":");
    for (const char *at = text; *at; at++)
        plain &= (unsigned char)*at > ' ' && !strchr("\"\\;/@\x7f", *at);
    if (plain) {
        fputs(text, printer->out);
        return;
    }
    putc('"', printer->out);
    for (; *text; text++) {
        if (*text == '"' || *text == '\\')
            fprintf(printer->out, "\\%c", *text);
        else if ((unsigned char)*text < ' ' || *text == 0x7f)
            fprintf(printer->out, "\\x%02x", *text);
        else
            putc(*text, printer->out);
    }
    putc('"', printer->out);
}

static void print_group(struct printer *printer, uint32_t id)
{
    const struct sw_group_def *group = sw_process_def(printer->process, SW_DEF_GROUP, id);
    for (uint32_t first = 0, last; group && first < group->size; first = last + 1) {
        const int32_t *ranks = group->ranks;
        for (last = first; ranks[first] >= 0 && last + 1 < group->size && ranks[last + 1] - 1L == ranks[last];)
            last++;
        fputs(first ? "," : "", printer->out);
        if (ranks[first] < 0)
            fputs("outside", printer->out);
        else
            fprintf(printer->out, "%d", ranks[first]);
        if (last > first)
            fprintf(printer->out, "-%d", ranks[last]);
    }
}

static const char *label_of(const struct printer *printer, unsigned kind, uint64_t id)
{
    return id < printer->label_of[kind].count ? printer->label_of[kind].at[id] : NULL;
}

static void print_label(struct printer *printer, unsigned kind, uint64_t id)
{
    print_string(printer, label_of(printer, kind, id) ? label_of(printer, kind, id) : unknown);
}

static size_t frame_symbols(const struct sw_trace *trace, const struct sw_process *process,
                            const struct sw_path_def *frame, const struct sw_symbol_def **out)
{
    const struct sw_module_def *module = sw_process_def(process, SW_DEF_MODULE, frame->module);
    return module ? sw_trace_symbols(trace, module, frame->address, out) : 0;
}

/* The frame's symbol if it came from a name@file:line, else NULL. */
static const struct sw_symbol_def *scripted(const struct printer *printer, const struct sw_path_def *frame)
{
    const struct sw_module_def *module = sw_process_def(printer->process, SW_DEF_MODULE, frame->module);
    const struct sw_symbol_def *symbol;
    return module && strcmp(module->path, SW_SCRIPT_MODULE) == 0 &&
                   frame_symbols(printer->trace, printer->process, frame, &symbol)
               ? symbol
               : NULL;
}

static void print_step(struct printer *printer, const struct sw_path_def *step)
{
    const struct sw_symbol_def *symbol;
    if (step->region) {
        print_label(printer, SW_DEF_REGION, step->region);
        if (!step->module)
            return;
        fputs("@@", printer->out);
    }
    if (frame_symbols(printer->trace, printer->process, step, &symbol))
        print_string(printer, symbol->name);
    putc('@', printer->out);
    if ((symbol = scripted(printer, step))) {
        print_string(printer, symbol->call_file);
        fprintf(printer->out, ":%u", symbol->call_line);
        return;
    }
    if (step->module)
        print_label(printer, SW_DEF_MODULE, step->module);
    fprintf(printer->out, "+0x%" PRIx64, step->address);
}

static uint32_t step_of(const struct printer *printer, uint64_t path)
{
    return path < printer->step_of.count ? printer->step_of.at[path] : 0;
}

/* Relative to the innermost open call if it lies below that. */
static void print_path(struct printer *printer, uint32_t path)
{
    uint32_t top = step_of(printer, sw_walk_top(&printer->walk)), step = step_of(printer, path);
    for (printer->chain.count = 0; step && (step != top || !printer->chain.count);
         step = printer->steps.at[step].def.parent)
        *SW_PUSH(printer->chain) = step;
    if (step != top || !printer->chain.count)
        putc('/', printer->out);
    for (size_t i = printer->chain.count; i-- > 0;) {
        print_step(printer, &printer->steps.at[printer->chain.at[i]].def);
        fputs(i ? "/" : "", printer->out);
    }
}

static void print_value(struct printer *printer, const struct sw_text_field *field, const void *record)
{
    if (field->type == SW_TEXT_STRING) {
        print_string(printer, sw_text_get_string(field, record));
        return;
    }
    union {
        uint64_t bits;
        int64_t number;
        double real;
    } value = {sw_text_get(field, record)};
    unsigned kind = field->type == SW_TEXT_OP ? ((const struct sw_shape *)record)->kind : 0;
    const char *word = sw_text_word(field->type, kind, value.number);
    if (word)
        print_string(printer, word);
    else if (field->type > SW_TEXT_LABEL)
        print_label(printer, field->type - SW_TEXT_LABEL, value.bits);
    else if (field->type == SW_TEXT_PATH)
        print_path(printer, (uint32_t)value.bits);
    else if (field->type == SW_TEXT_GROUP)
        print_group(printer, (uint32_t)value.bits);
    else if (field->type == SW_TEXT_REAL)
        fprintf(printer->out, "%.17g", value.real);
    else if (field->type == SW_TEXT_ADDRESS)
        fprintf(printer->out, "0x%" PRIx64, value.bits);
    else if (field->type == SW_TEXT_NUMBER || field->type == SW_TEXT_TICKS)
        fprintf(printer->out, "%" PRIu64, value.bits);
    else
        fprintf(printer->out, "%" PRId64, value.number);
}

static void print_field(struct printer *printer, const struct sw_text_field *field, const void *record)
{
    putc(' ', printer->out);
    if (!(field->flags & SW_TEXT_BARE))
        fprintf(printer->out, "%s=", field->word);
    print_value(printer, field, record);
}

/* Prints the fields that differ from those of `implied`, and ends the line. */
static void print_differences(struct printer *printer, const struct sw_text_field *field, const void *record,
                              const void *implied)
{
    for (; field->word; field++) {
        bool differs = field->type == SW_TEXT_STRING
                           ? strcmp(sw_text_get_string(field, record), sw_text_get_string(field, implied)) != 0
                           : sw_text_get(field, record) != sw_text_get(field, implied);
        if (differs || field->flags & SW_TEXT_REQUIRED)
            print_field(printer, field, record);
    }
    putc('\n', printer->out);
}

static void print_declaration(struct printer *printer, unsigned kind, const char *label, const void *def)
{
    struct sw_def implied = sw_text_implied(kind, label);
    if (kind == SW_DEF_COMM) /* the parser makes one up unless it is given */
        implied.comm.number = ~((const struct sw_comm_def *)def)->number;
    fprintf(printer->out, "  %s ", sw_text_defs[kind].word);
    print_string(printer, label);
    print_differences(printer, sw_text_defs[kind].fields, def, &implied.process);
}

static const char *new_label(struct printer *printer, unsigned kind, const void *def)
{
    const char *name = sw_text_get_string(&sw_text_defs[kind].fields[0], def);
    if (kind == SW_DEF_MODULE && strrchr(name, '/'))
        name = strrchr(name, '/') + 1;
    if (kind == SW_DEF_COMM && ((const struct sw_comm_def *)def)->kind == SW_COMM_WORLD)
        name = SW_WORLD_LABEL;
    else if (!*name || (kind == SW_DEF_COMM && strcasecmp(name, SW_WORLD_LABEL) == 0))
        name = sw_text_defs[kind].word;
    struct sw_intern *labels = &printer->labels[kind];
    char *label = sw_strdup(name);
    for (size_t number = labels->keys.count + 1; sw_intern_find(labels, label, strlen(label)) != SW_NONE; number++) {
        free(label);
        label = sw_format("%s~%zu", name, number);
    }
    name = sw_intern_text(labels, label);
    free(label);
    return name;
}

static void declare_one(struct printer *printer, unsigned kind, uint32_t id)
{
    const void *def = sw_process_def(printer->process, kind, id);
    if (!def || label_of(printer, kind, id))
        return;
    SW_EXTEND(printer->label_of[kind], id + 1);
    printer->label_of[kind].at[id] = new_label(printer, kind, def);
    print_declaration(printer, kind, label_of(printer, kind, id), def);
}

static void declare_comm(struct printer *printer, uint32_t id)
{
    printer->chain.count = 0;
    for (const struct sw_comm_def *comm;
         !label_of(printer, SW_DEF_COMM, id) && (comm = sw_process_def(printer->process, SW_DEF_COMM, id));
         id = comm->parent)
        *SW_PUSH(printer->chain) = id;
    while (printer->chain.count)
        declare_one(printer, SW_DEF_COMM, printer->chain.at[--printer->chain.count]);
}

static void declare_frame(struct printer *printer, struct sw_path_def frame)
{
    size_t known = printer->frames.keys.count;
    frame.parent = frame.region = 0;
    if (scripted(printer, &frame) || sw_intern_path(&printer->frames, frame) < known)
        return;
    declare_one(printer, SW_DEF_MODULE, frame.module);
    const struct sw_symbol_def *symbols;
    for (size_t i = 0, count = frame_symbols(printer->trace, printer->process, &frame, &symbols); i < count; i++) {
        struct sw_symbol_def symbol = symbols[i];
        symbol.module = frame.module;
        print_declaration(printer, SW_DEF_SYMBOL, symbol.name, &symbol);
    }
}

static void declare_path(struct printer *printer, uint32_t path)
{
    for (struct step *step = &printer->steps.at[step_of(printer, path)]; !step->declared;
         step = &printer->steps.at[step->def.parent]) {
        step->declared = true;
        if (step->def.region)
            declare_one(printer, SW_DEF_REGION, step->def.region);
        if (!step->def.region || step->def.module)
            declare_frame(printer, step->def);
    }
}

static bool is_implied(const struct printer *printer, const struct sw_text_field *field, const struct sw_shape *shape)
{
    uint64_t value = sw_text_get(field, shape);
    if (field->flags & SW_TEXT_ENVELOPE && (!shape->scope || field->type == SW_TEXT_PEER))
        return !shape->scope;
    if (field->flags & SW_TEXT_WORLD)
        return label_of(printer, SW_DEF_COMM, value) && !strcmp(label_of(printer, SW_DEF_COMM, value), SW_WORLD_LABEL);
    return !(field->flags & SW_TEXT_REQUIRED) && value == (uint64_t)(int64_t)field->initial;
}

static bool print_event(void *context, const struct sw_event *event)
{
    struct printer *printer = context;
    const struct sw_text_field *fields = sw_text_events[event->shape.kind];
    for (const struct sw_text_field *field = fields; field->word; field++) {
        uint32_t id = (uint32_t)sw_text_get(field, &event->shape);
        if (field->type == SW_TEXT_PATH)
            declare_path(printer, id);
        else if (field->type == SW_TEXT_LABEL + SW_DEF_COMM)
            declare_comm(printer, id);
        else if (field->type > SW_TEXT_LABEL)
            declare_one(printer, field->type - SW_TEXT_LABEL, id);
    }
    fprintf(printer->out, "  %" PRIu64 " %s", event->time, sw_kind_name(event->shape.kind));
    for (const struct sw_text_field *field = fields; field->word; field++)
        if (!is_implied(printer, field, &event->shape))
            print_field(printer, field, &event->shape);
    putc('\n', printer->out);
    return !ferror(printer->out);
}

static void find_steps(struct printer *printer)
{
    struct sw_intern distinct = {0};
    printer->step_of.count = printer->steps.count = 0;
    SW_EXTEND(printer->step_of, sw_process_def_count(printer->process, SW_DEF_PATH) + 1);
    *SW_PUSH(printer->steps) = (struct step){.declared = true};
    for (uint32_t id = 1; id < printer->step_of.count; id++) {
        const struct sw_path_def *def = sw_process_def(printer->process, SW_DEF_PATH, id);
        struct sw_path_def step = def ? *def : (struct sw_path_def){.region = UINT32_MAX};
        step.parent = printer->step_of.at[step.parent];
        printer->step_of.at[id] = sw_intern_path(&distinct, step) + 1;
        if (printer->step_of.at[id] == printer->steps.count)
            *SW_PUSH(printer->steps) = (struct step){step};
    }
    sw_intern_release(&distinct);
}

/* A process's first section says all about it; the later ones only enough to find it again. */
static void print_section(struct printer *printer, uint32_t instance, uint32_t thread, bool first)
{
    const struct sw_process_info *info = sw_process_info(printer->process);
    const struct sw_thread_def *def = sw_process_def(printer->process, SW_DEF_THREAD, thread);
    struct sw_text_section section = {info->def, def ? def->name : NULL, thread - 1,
                                      instance,  !info->complete,        info->epoch_ns};
    struct sw_text_section implied = sw_text_default_section;
    if (!first)
        implied = (struct sw_text_section){info->def, .partial = section.partial, .epoch_ns = section.epoch_ns};
    implied.process.job = NULL;
    if (info->def.rank < 0)
        fputs("rank none", printer->out);
    else
        fprintf(printer->out, "rank %d", info->def.rank);
    print_differences(printer, sw_text_section_fields, &section, &implied);
}

static void print_process(struct printer *printer, uint32_t instance)
{
    const struct sw_process_info *info = sw_process_info(printer->process);
    find_steps(printer);
    print_section(printer, instance, info->thread_count ? info->threads[0].id : 1, true);
    for (uint32_t id = 1; id <= sw_process_def_count(printer->process, SW_DEF_FACT); id++) {
        const struct sw_fact_def *fact = sw_process_def(printer->process, SW_DEF_FACT, id);
        if (fact)
            print_declaration(printer, SW_DEF_FACT, fact->key, fact);
    }
    if (info->damaged_blocks)
        print_declaration(printer, SW_DEF_FACT, "damaged", &(struct sw_fact_def){"damaged", "yes"});
    for (size_t i = 0; i < info->thread_count; i++) {
        if (i > 0)
            print_section(printer, instance, info->threads[i].id, false);
        sw_walk_thread(&printer->walk, printer->process, &info->threads[i], print_event, printer);
    }
    for (size_t kind = 0; kind < SW_DEF_KIND_END; kind++) {
        sw_intern_release(&printer->labels[kind]);
        printer->label_of[kind].count = 0;
    }
    sw_intern_release(&printer->frames);
}

size_t sw_text_export(const struct sw_trace *trace, FILE *out)
{
    struct printer printer = {trace, out};
    const struct sw_process_info *previous = NULL;
    uint32_t instance = 0;
    for (size_t i = 0; !ferror(out) && (printer.process = sw_trace_process(trace, i)); i++) {
        const struct sw_process_info *info = sw_process_info(printer.process);
        instance = previous && previous->job == info->job && previous->def.rank == info->def.rank ? instance + 1 : 0;
        print_process(&printer, instance);
        previous = info;
    }
    for (size_t kind = 0; kind < SW_DEF_KIND_END; kind++)
        free(printer.label_of[kind].at);
    free(printer.step_of.at);
    free(printer.steps.at);
    free(printer.chain.at);
    sw_walk_release(&printer.walk);
    return printer.walk.damaged_chunks;
}
