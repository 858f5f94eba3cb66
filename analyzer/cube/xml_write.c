/* Writes Cube 3 XML. The Cube tools parse it with a fixed grammar, so only `attr` closes itself, elements keep their
 * order, and text is escaped beforehand so that libxml2 never needs a numeric character reference. */
#include "cube/xml.h"

#include <errno.h>
#include <libxml/xmlwriter.h>
#include <locale.h>
#include <math.h>

#include "cube/text.h"
#include "stallwatch/defs.h"

/* An item of the metric or call tree, at its place in the document. Its id is that place. */
struct outline_entry {
    uint32_t item, depth;
};

struct writer {
    const struct sw_cube *cube;
    struct outline_entry *metrics, *nodes;
    size_t node_count;
    xmlTextWriterPtr xml;
    FILE *file;
    int error; /* the first errno */
};

/* Lists a forest in pre-order, without recursion. `parents` is the parent field of the first of `count` items that
 * are `stride` bytes apart. */
static struct outline_entry *outline(const uint32_t *parents, size_t stride, size_t count)
{
    /* By item, with one more as the parent of the roots. */
    SW_AUTOFREE struct {
        uint32_t parent, descendants, next_place, child_depth;
    } *items = sw_calloc(count + 1, sizeof *items);
    for (size_t i = count; i-- > 0;) {
        uint32_t parent = *(const uint32_t *)((const char *)parents + i * stride);
        items[i].parent = parent == SW_NONE ? (uint32_t)count : parent;
        items[items[i].parent].descendants += items[i].descendants + 1;
    }
    struct outline_entry *entries = sw_calloc(count, sizeof *entries);
    for (uint32_t i = 0; i < count; i++) {
        __auto_type parent = &items[items[i].parent];
        entries[parent->next_place] = (struct outline_entry){i, parent->child_depth};
        items[i].next_place = parent->next_place + 1;
        items[i].child_depth = parent->child_depth + 1;
        parent->next_place += items[i].descendants + 1;
    }
    return entries;
}

/* Leaves out the nodes that are no function, such as "(unknown)" or a gap, if nothing went there or below.
 * Returns how many remain. */
static size_t drop_spare_nodes(const struct sw_cube *cube, struct outline_entry *nodes)
{
    SW_AUTOFREE bool *shown = sw_calloc(cube->nodes.count, sizeof *shown);
    SW_EACH (cells, cube->cells)
        SW_EACH (cell, *cells)
            shown[cell->node] = true;
    for (size_t i = cube->nodes.count; i-- > 0;) {
        const struct sw_cube_node *node = &cube->nodes.at[i];
        uint32_t role = cube->regions.at[node->region].role;
        shown[i] |= i == 0 || (role != SW_ROLE_ARTIFICIAL && role != SW_ROLE_GAP);
        if (shown[i] && node->parent != SW_NONE)
            shown[node->parent] = true;
    }
    size_t kept = 0;
    for (size_t i = 0; i < cube->nodes.count; i++)
        if (shown[nodes[i].item])
            nodes[kept++] = nodes[i];
    return kept;
}

/* Keeps a failure from libxml2, which would print it. */
static int write_bytes(void *context, const char *bytes, int size)
{
    struct writer *writer = context;
    if (!writer->error && fwrite(bytes, 1, size, writer->file) != (size_t)size)
        writer->error = errno ? errno : EIO;
    return size;
}

static void check(struct writer *writer, int result)
{
    if (result < 0 && !writer->error)
        writer->error = ENOMEM;
}

static void raw(struct writer *writer, const char *text, size_t size)
{
    check(writer, xmlTextWriterWriteRawLen(writer->xml, BAD_CAST text, (int)size));
}

/* Starts an element on a new line. Indentation would make deep trees quadratic in size. */
static void begin(struct writer *writer, const char *name)
{
    raw(writer, "\n", 1);
    check(writer, xmlTextWriterStartElement(writer->xml, BAD_CAST name));
}

static void end(struct writer *writer) { check(writer, xmlTextWriterFullEndElement(writer->xml)); }

static void text_attribute(struct writer *writer, const char *name, const char *text)
{
    SW_AUTOFREE char *escaped = sw_cube_escape(text);
    check(writer, xmlTextWriterWriteAttribute(writer->xml, BAD_CAST name, BAD_CAST escaped));
}

static void number_attribute(struct writer *writer, const char *name, int64_t number)
{
    char text[SW_CUBE_NUMBER_MAX];
    text[sw_cube_format_number((double)number, text)] = '\0';
    check(writer, xmlTextWriterWriteAttribute(writer->xml, BAD_CAST name, BAD_CAST text));
}

static void text_element(struct writer *writer, const char *name, const char *text)
{
    SW_AUTOFREE char *escaped = sw_cube_escape(text);
    check(writer, xmlTextWriterStartElement(writer->xml, BAD_CAST name));
    check(writer, xmlTextWriterWriteString(writer->xml, BAD_CAST escaped));
    end(writer);
}

/* Ends the elements of the entry at `place` and of those ancestors whose last descendant it is. */
static void end_subtrees(struct writer *writer, const struct outline_entry *entries, size_t place, size_t count)
{
    uint32_t next_depth = place + 1 < count ? entries[place + 1].depth : 0;
    for (uint32_t open = entries[place].depth + 1; open > next_depth; open--)
        end(writer);
}

static void write_attr(struct writer *writer, const char *key, const char *value)
{
    begin(writer, "attr");
    text_attribute(writer, "key", key);
    text_attribute(writer, "value", value);
    check(writer, xmlTextWriterEndElement(writer->xml));
}

static void write_attrs(struct writer *writer)
{
    bool has_aggregation = false;
    SW_EACH (attr, writer->cube->attrs) {
        has_aggregation |= strcmp(attr->key, "CUBE_CT_AGGR") == 0;
        write_attr(writer, attr->key, attr->value);
    }
    if (!has_aggregation)
        write_attr(writer, "CUBE_CT_AGGR", "SUM");
}

/* Whether the root metric at `place` and all below it hold only counts. A tree has one type, because a viewer
 * subtracts children from their parent. */
static bool holds_integers(const struct writer *writer, size_t place)
{
    const struct sw_cube *cube = writer->cube;
    do {
        uint32_t metric = writer->metrics[place].item;
        if (strcmp(cube->metrics.at[metric].unit, "sec") == 0)
            return false;
        SW_EACH (cell, cube->cells.at[metric])
            if (cell->value != trunc(cell->value) || fabs(cell->value) >= 0x1p63)
                return false;
    } while (++place < cube->metrics.count && writer->metrics[place].depth > 0);
    return true;
}

static void write_metrics(struct writer *writer)
{
    size_t count = writer->cube->metrics.count;
    bool integers = false;
    begin(writer, "metrics");
    for (uint32_t id = 0; id < count; id++) {
        const struct sw_cube_metric *metric = &writer->cube->metrics.at[writer->metrics[id].item];
        if (metric->parent == SW_NONE)
            integers = holds_integers(writer, id);
        begin(writer, "metric");
        number_attribute(writer, "id", id);
        text_element(writer, "disp_name", metric->name);
        text_element(writer, "uniq_name", metric->id);
        text_element(writer, "dtype", integers ? "INTEGER" : "FLOAT");
        text_element(writer, "uom", metric->unit);
        text_element(writer, "url", "");
        /* Prose, where a line break is only a space. */
        SW_AUTOFREE char *description = sw_strdup(metric->description);
        for (char *at = description; (at = strpbrk(at, "\n\r\t"));)
            *at = ' ';
        text_element(writer, "descr", description);
        end_subtrees(writer, writer->metrics, id, count);
    }
    end(writer);
}

static void write_region(struct writer *writer, uint32_t id)
{
    const struct sw_cube_region *region = &writer->cube->regions.at[id];
    SW_AUTOFREE char *description = sw_format("paradigm: %s; role: %s", sw_paradigm_name(region->paradigm) ?: "unknown",
                                              sw_role_name(region->role) ?: "unknown");
    begin(writer, "region");
    number_attribute(writer, "id", id);
    text_attribute(writer, "mod", region->file);
    number_attribute(writer, "begin", (int64_t)region->begin_line ?: -1);
    number_attribute(writer, "end", (int64_t)region->end_line ?: -1);
    text_element(writer, "name", region->name);
    text_element(writer, "url", "");
    text_element(writer, "descr", description);
    end(writer);
}

static void write_program(struct writer *writer)
{
    const struct sw_cube *cube = writer->cube;
    begin(writer, "program");
    for (uint32_t id = 0; id < cube->regions.count; id++)
        write_region(writer, id);
    for (uint32_t id = 0; id < writer->node_count; id++) {
        const struct sw_cube_node *node = &cube->nodes.at[writer->nodes[id].item];
        begin(writer, "cnode");
        number_attribute(writer, "id", id);
        if (node->call_line)
            number_attribute(writer, "line", node->call_line);
        if (*node->call_file)
            text_attribute(writer, "mod", node->call_file);
        number_attribute(writer, "calleeId", node->region);
        end_subtrees(writer, writer->nodes, id, writer->node_count);
    }
    end(writer);
}

static void begin_place(struct writer *writer, const char *level, uint32_t id, const char *name)
{
    begin(writer, level);
    number_attribute(writer, "Id", id);
    text_element(writer, "name", name);
}

static void write_rank(struct writer *writer, uint32_t rank)
{
    check(writer, xmlTextWriterWriteFormatElement(writer->xml, BAD_CAST "rank", "%u", rank));
}

static int compare_keys(const void *a, const void *b) { return SW_ORDER(*(const uint64_t *)a, *(const uint64_t *)b); }

/* Lists the locations host by host. A thread's Id stays its location's number, which is its column in the rows. */
static void write_system(struct writer *writer)
{
    const struct sw_cube *cube = writer->cube;
    size_t count = cube->locations.count;
    struct sw_intern hosts = {0};
    SW_AUTOFREE uint64_t *keys = sw_calloc(count, sizeof *keys); /* host, then location */
    for (size_t i = 0; i < count; i++)
        keys[i] = (uint64_t)sw_intern(&hosts, &cube->locations.at[i].host, sizeof(char *)) << 32 | i;
    qsort(keys, count, sizeof *keys, compare_keys);
    sw_intern_release(&hosts);

    begin(writer, "system");
    begin_place(writer, "machine", 0, "machine");
    uint32_t processes = 0;
    for (size_t i = 0; i < count;) {
        const struct sw_cube_location *location = &cube->locations.at[(uint32_t)keys[i]];
        uint64_t host = keys[i] >> 32;
        if (i == 0 || keys[i - 1] >> 32 != host)
            begin_place(writer, "node", (uint32_t)host, location->host);
        uint32_t rank = location->rank;
        begin_place(writer, "process", processes++, location->process_name);
        write_rank(writer, rank);
        do {
            begin_place(writer, "thread", (uint32_t)keys[i], location->thread_name);
            write_rank(writer, location->thread);
            end(writer);
        } while (++i < count && keys[i] == keys[i - 1] + 1 && (++location)->rank == rank);
        end(writer);
        if (i == count || keys[i] >> 32 != host)
            end(writer);
    }
    end(writer);
    end(writer);
}

/* Writes the row that begins with `cell`, less its final zeros. */
static void write_row(struct writer *writer, uint32_t id, const struct sw_cube_cell *cell,
                      const struct sw_cube_cell *limit)
{
    char text[8192];
    size_t size = 0;
    begin(writer, "row");
    number_attribute(writer, "cnodeId", id);
    for (uint32_t node = cell->node, column = 0; cell < limit && cell->node == node; column++) {
        if (size + 1 + SW_CUBE_NUMBER_MAX > sizeof text) {
            raw(writer, text, size);
            size = 0;
        }
        if (column > 0)
            text[size++] = ' ';
        if (column < cell->location)
            text[size++] = '0';
        else
            size += sw_cube_format_number((cell++)->value, text + size);
    }
    raw(writer, text, size);
    end(writer);
}

struct row {
    uint32_t id;
    const struct sw_cube_cell *cells;
};

static int compare_rows(const void *a, const void *b)
{
    return SW_ORDER(((const struct row *)a)->id, ((const struct row *)b)->id);
}

static void write_severity(struct writer *writer)
{
    const struct sw_cube *cube = writer->cube;
    SW_AUTOFREE uint32_t *node_ids = sw_calloc(cube->nodes.count, sizeof *node_ids);
    for (uint32_t id = 0; id < writer->node_count; id++)
        node_ids[writer->nodes[id].item] = id;

    SW_VEC(struct row) rows = {0};
    begin(writer, "severity");
    for (uint32_t id = 0; id < cube->metrics.count && !writer->error; id++) {
        const sw_cube_cells *cells = &cube->cells.at[writer->metrics[id].item];
        if (cells->count == 0)
            continue;
        rows.count = 0;
        SW_EACH (cell, *cells)
            if (cell == cells->at || cell[-1].node != cell->node)
                *SW_PUSH(rows) = (struct row){node_ids[cell->node], cell};
        SW_SORT(rows, compare_rows);
        begin(writer, "matrix");
        number_attribute(writer, "metricId", id);
        SW_EACH (row, rows)
            write_row(writer, row->id, row->cells, cells->at + cells->count);
        end(writer);
    }
    end(writer);
    free(rows.at);
}

static void write_document(struct writer *writer)
{
    check(writer, xmlTextWriterStartDocument(writer->xml, "1.0", "UTF-8", NULL));
    check(writer, xmlTextWriterStartElement(writer->xml, BAD_CAST "cube"));
    text_attribute(writer, "version", "3.0");
    write_attrs(writer);
    write_metrics(writer);
    write_program(writer);
    write_system(writer);
    write_severity(writer);
    check(writer, xmlTextWriterEndDocument(writer->xml));
}

static struct sw_error *check_writable(const struct sw_cube *cube, const char *path)
{
    if (!cube->metrics.count || !cube->nodes.count || !cube->locations.count)
        return sw_error_new("%s: a cube needs at least one metric, one call path and one location", path);
    for (size_t i = 0; i < cube->metrics.count; i++)
        SW_EACH (cell, cube->cells.at[i])
            if (!isfinite(cell->value))
                return sw_error_new("%s: metric '%s' has a value that is not a finite number", path,
                                    cube->metrics.at[i].id);
    return NULL;
}

struct sw_error *sw_cube_write_xml(const struct sw_cube *cube, FILE *file, const char *path)
{
    SW_TRY(check_writable(cube, path));
    struct writer writer = {
        .cube = cube,
        .metrics = outline(&cube->metrics.at->parent, sizeof *cube->metrics.at, cube->metrics.count),
        .nodes = outline(&cube->nodes.at->parent, sizeof *cube->nodes.at, cube->nodes.count),
        .file = file,
    };
    writer.node_count = drop_spare_nodes(cube, writer.nodes);
    writer.xml = xmlNewTextWriter(xmlOutputBufferCreateIO(write_bytes, NULL, &writer, NULL));
    locale_t c_locale = newlocale(LC_ALL_MASK, "C", NULL);
    if (writer.xml && c_locale) {
        locale_t previous = uselocale(c_locale);
        write_document(&writer);
        uselocale(previous);
    } else {
        writer.error = ENOMEM;
    }
    if (c_locale)
        freelocale(c_locale);
    xmlFreeTextWriter(writer.xml);
    free(writer.metrics);
    free(writer.nodes);
    if (fflush(file) != 0 && !writer.error)
        writer.error = errno;
    return writer.error ? sw_error_new("%s: cannot write: %s", path, strerror(writer.error)) : NULL;
}
