/* The structure of a text file: its head, and the sections that make up each process. */
#include <errno.h>

#include "stallwatch/text.h"
#include "text/parser.h"
#include "text/readings.h"

/* As many ranks take as long as a thread without a section. */
enum { THREAD_ITEMS = 16 };

/* The lines after a `rank` line, up to the next. */
struct section {
    off_t offset;
    size_t line;
    uint32_t thread;
    const char *thread_name;
};

struct process {
    struct sw_text_section settings;
    uint32_t job;
    SW_VEC(struct section) sections;
};

struct job {
    uint32_t ranks; /* one more than the highest that has a section */
    size_t line;    /* of that section */
    uint32_t size;  /* of its largest world */
};

struct head_line {
    enum sw_def_kind kind;
    struct sw_text_declaration text; /* from its label on */
};

struct import {
    struct sw_parser parser;
    FILE *file;
    char *text;
    size_t capacity, line;
    struct sw_intern process_keys, job_names;
    SW_VEC(struct process) processes;
    SW_VEC(struct job) jobs;
    SW_VEC(struct head_line) head;
    struct sw_text_subjects subjects;
    uint32_t world_size; /* from a `world` line, or 0 */
};

/* Skips lines with nothing on them. False at the end of the file or after an error. */
static bool next_line(struct import *import, struct sw_scan *scan)
{
    struct sw_source *source = &import->parser.source;
    for (ssize_t length; !source->error && (length = getline(&import->text, &import->capacity, import->file)) >= 0;) {
        *scan = (struct sw_scan){source, ++import->line, import->text};
        if (strncmp(scan->at, "\xef\xbb\xbf", 3) == 0)
            scan->at += 3;
        if (strlen(import->text) != (size_t)length)
            sw_scan_fail(scan, "holds a NUL byte; a text trace must be saved as UTF-8");
        if (sw_scan_more(scan))
            return true;
        sw_scan_finish(scan);
    }
    if (!source->error && ferror(import->file))
        source->error = sw_error_new("%s: %s", source->path, strerror(errno));
    return false;
}

static bool starts_with_time(const struct sw_scan *scan) { return strchr("0123456789.-", *scan->at); }

static enum sw_def_kind declared_kind(const char *word)
{
    for (unsigned kind = 1; kind < SW_DEF_KIND_END; kind++)
        if (sw_is_keyword(word, sw_text_defs[kind].word))
            return kind;
    return 0;
}

static struct process *process_of(struct import *import, const struct sw_text_section *said, size_t line)
{
    const char *job_name = said->process.job ? said->process.job : "";
    uint32_t job = sw_intern(&import->job_names, job_name, strlen(job_name)), ranks = (uint32_t)said->process.rank + 1;
    SW_EXTEND(import->jobs, job + 1);
    if (ranks > import->jobs.at[job].ranks)
        import->jobs.at[job] = (struct job){ranks, line};
    const uint32_t key[] = {job, ranks, said->instance};
    uint32_t number = sw_intern(&import->process_keys, key, sizeof key);
    if (number == import->processes.count)
        *SW_PUSH(import->processes) = (struct process){sw_text_default_section, job};
    import->processes.at[number].settings.process.rank = said->process.rank;
    return &import->processes.at[number];
}

static void outline_section(struct import *import, struct sw_scan *scan)
{
    struct sw_text_section said = {0};
    const char *rank = sw_scan_required(scan, "the rank");
    said.process.rank =
        sw_is_keyword(rank, "none") ? -1 : (int32_t)sw_scan_number(scan, "rank", rank, SW_MOST_RANKS - 1);
    unsigned given = sw_parse_fields(&import->parser, scan, "rank", sw_text_section_fields, &said);
    sw_scan_finish(scan);
    struct process *process = process_of(import, &said, scan->line);
    for (unsigned i = 0; sw_text_section_fields[i].word; i++) {
        const struct sw_text_field *field = &sw_text_section_fields[i];
        if (given >> i & 1)
            memcpy((char *)&process->settings + field->offset, (char *)&said + field->offset, field->size);
    }
    if (said.thread >= SW_MOST_TEXT_THREADS)
        sw_scan_fail(scan, "thread must be below %d", SW_MOST_TEXT_THREADS);
    if (said.process.world_size > SW_MOST_RANKS)
        sw_scan_fail(scan, "size must be at most %d", SW_MOST_RANKS);
    if (said.process.world_size && said.process.rank >= (int32_t)said.process.world_size)
        sw_scan_fail(scan, "rank %d is out of range: size is %u", said.process.rank, said.process.world_size);
    if (!process->settings.process.ticks_per_second)
        sw_scan_fail(scan, "ticks_per_second must not be 0");
    *SW_PUSH(process->sections) = (struct section){ftello(import->file), scan->line, said.thread, said.thread_name};
}

static void outline_world(struct import *import, struct sw_scan *scan)
{
    static const struct sw_text_field fields[] = {{"size", SW_TEXT_NUMBER, 0, sizeof(uint32_t), SW_TEXT_REQUIRED}, {0}};
    sw_parse_fields(&import->parser, scan, "world", fields, &import->world_size);
    sw_scan_finish(scan);
    if (!import->world_size || import->world_size > SW_MOST_RANKS)
        sw_scan_fail(scan, "size must be from 1 to %d", SW_MOST_RANKS);
}

static void outline_declaration(struct import *import, struct sw_scan *scan, enum sw_def_kind kind)
{
    struct sw_parser *parser = &import->parser;
    bool in_section = import->processes.count > 0;
    if (!in_section)
        *SW_PUSH(import->head) = (struct head_line){kind, {sw_intern_text(&parser->strings, scan->at), scan->line}};
    if (kind == SW_DEF_FACT || kind == SW_DEF_SYMBOL)
        return;
    uint32_t label = sw_parser_label(parser, kind, sw_scan_required(scan, "a name"));
    struct sw_text_declaration *first = &parser->declarations.at[label];
    if (!first->rest)
        *first = (struct sw_text_declaration){sw_intern_text(&parser->strings, scan->at), scan->line, in_section};
    else if (!in_section)
        sw_scan_fail(scan, "'%s' is already declared in line %zu", parser->source.word.at, first->line);
}

static void outline(struct import *import)
{
    for (struct sw_scan scan; next_line(import, &scan);) {
        const char *word = starts_with_time(&scan) ? NULL : sw_scan_word(&scan, "");
        if (!word || sw_is_keyword(word, "chunk") || sw_is_keyword(word, "usage")) {
            if (!import->processes.count)
                sw_scan_fail(&scan, "events need a line like 'rank 0' before them");
        } else if (sw_is_keyword(word, "rank")) {
            outline_section(import, &scan);
        } else if (sw_is_keyword(word, "world")) {
            outline_world(import, &scan);
        } else if (declared_kind(word)) {
            outline_declaration(import, &scan, declared_kind(word));
        } else {
            sw_scan_fail(&scan, "unknown word '%.40s'; a line starts with a time, 'rank' or a declaration", word);
        }
    }
    struct sw_source *source = &import->parser.source;
    SW_EACH (job, import->jobs)
        if (import->world_size && job->ranks > import->world_size)
            sw_scan_fail(&(struct sw_scan){source, job->line}, "rank %u is out of range: the world has size %u",
                         job->ranks - 1, import->world_size);
    if (!source->error && !import->processes.count)
        source->error = sw_error_new("%s: is no text trace: it has no line like 'rank 0'", source->path);
}

static void size_worlds(struct import *import)
{
    struct sw_source *source = &import->parser.source;
    uint64_t ranks = 0, allowance = sw_allowance(import->parser.file_bytes);
    SW_EACH (process, import->processes) {
        struct job *job = &import->jobs.at[process->job];
        uint32_t *size = &process->settings.process.world_size;
        if (!*size && process->settings.process.rank >= 0)
            *size = import->world_size ? import->world_size : job->ranks;
        ranks += *size - SW_MIN(*size, job->size);
        job->size = SW_MAX(job->size, *size);
        if (ranks > SW_MOST_RANKS || ranks * SW_BYTES_PER_RANK > allowance)
            sw_scan_fail(&(struct sw_scan){source, process->sections.at[0].line}, "%s",
                         ranks > SW_MOST_RANKS ? SW_TOO_MANY_RANKS : SW_TOO_MUCH);
    }
}

static void parse_section(struct import *import, const struct section *section)
{
    struct sw_parser *parser = &import->parser;
    uint32_t threads = parser->sink.counts[SW_DEF_THREAD];
    if (!sw_parser_spend(parser, &(struct sw_scan){&parser->source, section->line},
                         THREAD_ITEMS * (uint64_t)(section->thread - SW_MIN(section->thread, threads))))
        return;
    SW_EXTEND(parser->threads, section->thread + 1);
    parser->thread = section->thread;
    while (parser->sink.counts[SW_DEF_THREAD] <= section->thread)
        sw_sink_define(&parser->sink, (struct sw_def){SW_DEF_THREAD});
    if (section->thread_name)
        sw_sink_define(&parser->sink,
                       (struct sw_def){SW_DEF_THREAD, section->thread + 1, .thread = {section->thread_name}});
    import->line = section->line;
    if (fseeko(import->file, section->offset, SEEK_SET) != 0 && !parser->source.error)
        parser->source.error = sw_error_new("%s: %s", parser->source.path, strerror(errno));
    for (struct sw_scan scan; next_line(import, &scan);) {
        const char *word = starts_with_time(&scan) ? NULL : sw_scan_word(&scan, "");
        if (!word) {
            sw_parse_events(parser, &scan);
        } else if (sw_is_keyword(word, "rank")) {
            break;
        } else if (sw_is_keyword(word, "chunk")) {
            sw_scan_finish(&scan);
            sw_writer_flush(parser->sink.writer, 0);
        } else if (sw_is_keyword(word, "usage")) {
            sw_parse_usage(parser, &scan, &import->subjects);
        } else if (declared_kind(word)) {
            sw_parse_declaration(parser, &scan, declared_kind(word));
        }
    }
}

/* Without a directory it writes nothing and checks the whole head, of which a process reads only what it uses. */
static void write_process(struct import *import, const struct process *process, const char *directory, size_t number)
{
    struct sw_parser *parser = &import->parser;
    if (parser->source.error || (parser->source.error = sw_sink_open(&parser->sink, directory, number, NULL)))
        return;
    parser->process = process->settings.process;
    parser->bindings.count = parser->comms.count = parser->frame_has_symbol.count = 0;
    sw_sink_define(&parser->sink, (struct sw_def){SW_DEF_PROCESS, .process = parser->process});
    sw_writer_anchor(parser->sink.writer, process->settings.epoch_ns);
    parser->own_items = 0;
    SW_EACH (line, import->head) {
        struct sw_scan scan = {&parser->source, line->text.line, line->text.rest};
        if ((!directory || line->kind == SW_DEF_FACT || line->kind == SW_DEF_SYMBOL) &&
            sw_parser_spend(parser, &scan, strlen(scan.at)))
            sw_parse_declaration(parser, &scan, line->kind);
    }
    SW_EACH (section, process->sections)
        parse_section(import, section);
    SW_EACH (thread, parser->threads)
        free(thread->stack.at);
    parser->threads.count = 0;
    sw_text_subjects_release(&import->subjects);
    struct sw_error *error = sw_sink_close(&parser->sink, !process->settings.partial);
    if (parser->source.error)
        sw_error_free(error);
    else
        parser->source.error = error;
}

static void release(struct import *import)
{
    struct sw_parser *parser = &import->parser;
    SW_EACH (process, import->processes)
        free(process->sections.at);
    struct sw_intern *tables[] = {&parser->strings, &parser->labels, &parser->frames, &import->process_keys,
                                  &import->job_names};
    for (size_t i = 0; i < SW_COUNT(tables); i++)
        sw_intern_release(tables[i]);
    SW_FREE(parser->source.word.at, parser->declarations.at, parser->bindings.at, parser->comms.at, parser->threads.at,
            parser->frame_has_symbol.at, import->processes.at, import->jobs.at, import->head.at, import->text);
    fclose(import->file);
}

struct sw_error *sw_text_import(const char *path, const char *directory)
{
    struct import import = {.parser.source.path = path, .file = fopen(path, "re")};
    if (!import.file)
        return sw_error_new("%s: %s", path, strerror(errno));
    outline(&import);
    import.parser.file_bytes = (uint64_t)ftello(import.file);
    size_worlds(&import);
    struct process checker = {.settings.process = {.rank = -1, .ticks_per_second = 1}};
    SW_EACH (job, import.jobs)
        checker.settings.process.world_size = SW_MAX(checker.settings.process.world_size, job->size);
    write_process(&import, &checker, NULL, 0);
    for (size_t i = 0; i < import.processes.count; i++)
        write_process(&import, &import.processes.at[i], directory, i);
    release(&import);
    return import.parser.source.error;
}
