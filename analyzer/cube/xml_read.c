/* Reads Cube XML through libxml2's SAX interface, which builds no tree. A document type is refused, so no entity is
 * ever declared, let alone fetched or expanded. Names may have any letter case; unknown elements are skipped. */
#include <errno.h>
#include <libxml/SAX2.h>
#include <libxml/parser.h>
#include <strings.h>

#include "cube/loader.h"
#include "cube/text.h"

#define BLANKS " \t\r\n"
#define FIELD(name) (offsetof(struct sw_element, name) - offsetof(struct sw_element, texts)) / sizeof(char *)

/* Below SW_ELEMENT_KINDS, a tag is that kind of definition. */
enum tag { ROOT = SW_ELEMENT_KINDS, SECTION, SEVERITY, MATRIX, ROW, ATTR, PARAMETER, TOPOLOGY, TEXT, OTHER };

static const struct tag_name {
    const char *name;
    unsigned tag, detail; /* the section, or the field */
} TAGS[] = {
    {"metrics", SECTION, 0},
    {"program", SECTION, 1},
    {"system", SECTION, 2},
    {"row", ROW},
    {"cnode", SW_ELEMENT_CNODE},
    {"region", SW_ELEMENT_REGION},
    {"metric", SW_ELEMENT_METRIC},
    {"machine", SW_ELEMENT_HARDWARE},
    {"node", SW_ELEMENT_HARDWARE},
    {"systemtreenode", SW_ELEMENT_HARDWARE},
    {"process", SW_ELEMENT_PROCESS},
    {"locationgroup", SW_ELEMENT_PROCESS},
    {"thread", SW_ELEMENT_THREAD},
    {"location", SW_ELEMENT_THREAD},
    {"severity", SEVERITY},
    {"matrix", MATRIX},
    {"attr", ATTR},
    {"parameter", PARAMETER},
    {"cart", TOPOLOGY},
    {"name", TEXT, FIELD(name)},
    {"disp_name", TEXT, FIELD(name)},
    {"uniq_name", TEXT, FIELD(uniq_name)},
    {"descr", TEXT, FIELD(descr)},
    {"dtype", TEXT, FIELD(dtype)},
    {"uom", TEXT, FIELD(uom)},
    {"val", TEXT, FIELD(val)},
    {"paradigm", TEXT, FIELD(paradigm)},
    {"role", TEXT, FIELD(role)},
    {"class", TEXT, FIELD(class)},
    {"rank", TEXT, FIELD(rank)},
};
enum { SECTIONS = 3 };

static const struct {
    const char *name;
    unsigned field;
} ATTRIBUTES[] = {{"mod", FIELD(mod)},        {"begin", FIELD(begin)},     {"end", FIELD(end)},
                  {"line", FIELD(line)},      {"calleeId", FIELD(callee)}, {"type", FIELD(type)},
                  {"viztype", FIELD(viztype)}};

struct open_element {
    unsigned tag;
    uint32_t place; /* of a definition, or of a matrix's metric or a row's cnode; the field of a text */
};

struct reader {
    struct sw_loader *loader;
    const char *head;
    size_t head_size;
    gzFile file;
    uint64_t size, bytes_read, bytes_at_element;
    size_t attrs;
    xmlParserCtxtPtr parser;
    bool is_cube, has_begun, at_end, keeps_text, has_section[SECTIONS];
    SW_VEC(struct open_element) open;
    SW_VEC(char) text;
    double *row;
};

static void check_attribute_count(struct reader *reader, int count)
{
    if (count > SW_CUBE_MOST_XML_ATTRIBUTES)
        sw_loader_fail(reader->loader, "the cube has an element with more than %d attributes, which is the limit",
                       SW_CUBE_MOST_XML_ATTRIBUTES);
}

static size_t next_bytes(struct reader *reader, char *bytes, size_t size)
{
    size_t count = SW_MIN(size, reader->head_size);
    if (count) {
        memcpy(bytes, reader->head, count);
        reader->head += count;
        reader->head_size -= count;
    }
    size_t wanted = SW_MIN(size - count, reader->size - reader->bytes_read);
    count += wanted ? sw_loader_read(reader->loader, reader->file, bytes + count, wanted) : 0;
    reader->at_end = count < size;
    reader->bytes_read += count;
#if LIBXML_VERSION < 21200 /* which compares each with each before we see them; it has room for twice as many */
    if (reader->parser)
        check_attribute_count(reader, SW_MAX(reader->parser->maxatts / 10 - 10, reader->parser->nsNr / 2));
#endif
    if (reader->bytes_read - reader->bytes_at_element > SW_CUBE_LARGEST_ELEMENT)
        sw_loader_fail(reader->loader, "the cube has a text or row of more than 64 MiB, which is the limit");
    else if (!reader->loader->is_defined && reader->bytes_read > SW_CUBE_LARGEST_DEFINITIONS)
        sw_loader_fail(reader->loader, "the cube has more than 1 GiB of definitions, which is the limit");
    else if (reader->bytes_read > SW_CUBE_LARGEST_FILE)
        sw_loader_fail(reader->loader, "the cube has more than 64 GiB of XML, which is the limit");
    return reader->loader->error ? 0 : count;
}

/* A failure looks like the end of the file to libxml2, which would print it. */
static int read_bytes(void *context, char *bytes, int size)
{
    struct reader *reader = context;
    size_t count, skipped;
    do { /* XML allows no blank line before its declaration, but an editor may leave one */
        count = next_bytes(reader, bytes, (size_t)size);
        skipped = !reader->has_begun && count >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
        while (!reader->has_begun && skipped < count && bytes[skipped] && strchr(BLANKS, bytes[skipped]))
            skipped++;
    } while (count && skipped == count);
    reader->has_begun = true;
    memmove(bytes, bytes + skipped, count - skipped);
    return (int)(count - skipped);
}

struct attributes {
    const xmlChar **fields;
    int count;
};

static void append_text(struct reader *reader, const xmlChar *text, size_t size)
{
    SW_RESERVE(reader->text, reader->text.count + size + 1);
    memcpy(reader->text.at + reader->text.count, text, size);
    reader->text.at[reader->text.count += size] = '\0';
}

static void clear_text(struct reader *reader)
{
    reader->text.count = 0;
    append_text(reader, BAD_CAST "", 0);
}

/* Empty if it is missing. It lasts until the next text is read. */
static const char *attribute(struct reader *reader, struct attributes attributes, const char *name)
{
    enum { NAME, PREFIX, URI, VALUE, VALUE_END, FIELDS };
    clear_text(reader);
    for (const xmlChar **at = attributes.fields; attributes.count-- > 0; at += FIELDS)
        if (strcasecmp((const char *)at[NAME], name) == 0)
            append_text(reader, at[VALUE], (size_t)(at[VALUE_END] - at[VALUE]));
    sw_cube_unescape(reader->text.at);
    return reader->text.at;
}

/* Fails if no tag ends in the rest of the file. A cut can fall inside a name or a character, which then looks wrong. */
static void notice_cut(struct reader *reader)
{
    const xmlParserInput *input = reader->parser->input;
    if (reader->at_end && reader->open.count > 0 && input && !memchr(input->cur, '>', input->end - input->cur))
        sw_loader_fail(reader->loader, "the cube is cut off after %llu bytes", (unsigned long long)reader->bytes_read);
}

static void damaged(struct reader *reader, const char *cause, const char *text)
{
    notice_cut(reader);
    sw_loader_fail(reader->loader, "%d: the cube is damaged: %s%.*s", xmlSAX2GetLineNumber(reader->parser), cause,
                   (int)SW_MIN(strcspn(text, BLANKS), 40), text);
}

static void start_root(struct reader *reader, const char *name, struct attributes attributes)
{
    const char *version = attribute(reader, attributes, "version");
    reader->is_cube = strcasecmp(name, "cube") == 0;
    reader->loader->is_cube4 = *version == '4';
    if (!reader->is_cube)
        sw_loader_fail(reader->loader, "not a cube file: its root element is <%.40s>", name);
    else if (*version && ((*version != '3' && *version != '4') || (version[1] && version[1] != '.')))
        sw_loader_fail(reader->loader, "the cube has version %.20s, and stallwatch reads versions 3 and 4", version);
}

static void take_attr(struct reader *reader, struct attributes attributes)
{
    struct sw_loader *loader = reader->loader;
    SW_AUTOFREE char *key = sw_strdup(attribute(reader, attributes, "key"));
    const char *value = attribute(reader, attributes, "value");
    if (strcmp(key, "CLUSTERING") == 0 && strcasecmp(value, "ON") == 0)
        sw_loader_warn(loader, "its iterations were clustered, and are read as clusters");
    if (strcmp(key, "CUBE_CT_AGGR") == 0 && strcasecmp(value, "MAX") == 0)
        sw_loader_warn(loader, "the roots of its call tree overlap, so sums over all of them count some values twice");
    /* These describe the file, and would be wrong in one that is written from the cube. */
    bool of_file = strncmp(key, "CLUSTER", strlen("CLUSTER")) == 0 || strcmp(key, "ScaleFuncPresent") == 0 ||
                   (strncasecmp(key, "cube", strlen("cube")) == 0 && strcasestr(key, "version"));
    if (++reader->attrs > SW_CUBE_MOST_ATTRS)
        sw_loader_fail(loader, "the cube has more than %d attrs, which is the limit", SW_CUBE_MOST_ATTRS);
    else if (!of_file)
        sw_cube_set_attr(loader->cube, key, value);
}

static uint32_t start_definition(struct reader *reader, unsigned kind, struct open_element above,
                                 struct attributes attributes)
{
    struct sw_loader *loader = reader->loader;
    unsigned parent_kind = kind == SW_ELEMENT_THREAD || kind == SW_ELEMENT_PROCESS ? kind - 1 : kind;
    struct sw_element element = {sw_parse_id(attribute(reader, attributes, "id")),
                                 above.tag == parent_kind ? above.place : SW_NONE};
    for (size_t i = 0; i < SW_COUNT(element.texts); i++)
        element.texts[i] = "";
    for (size_t i = 0; i < SW_COUNT(ATTRIBUTES); i++)
        if (*attribute(reader, attributes, ATTRIBUTES[i].name))
            element.texts[ATTRIBUTES[i].field] = sw_intern_text(&loader->texts, reader->text.at);
    *SW_PUSH(loader->elements[kind]) = element;
    sw_loader_spend(loader, sizeof element);
    if (kind == SW_ELEMENT_METRIC && loader->elements[kind].count > SW_CUBE_MOST_METRICS)
        sw_loader_fail(loader, "the cube has more than %d metrics, which is the limit", SW_CUBE_MOST_METRICS);
    return (uint32_t)loader->elements[kind].count - 1;
}

static uint32_t referred_place(struct reader *reader, unsigned kind, struct attributes attributes)
{
    bool is_metric = kind == SW_ELEMENT_METRIC;
    const char *id = attribute(reader, attributes, is_metric ? "metricId" : "cnodeId");
    uint64_t place = sw_map_get(&reader->loader->places, kind, sw_parse_id(id));
    if (!place)
        damaged(reader, is_metric ? "a matrix is for the unknown metric " : "a row is for the unknown cnode ", id);
    return (uint32_t)place - 1;
}

static void define(struct reader *reader)
{
    for (size_t i = 0; i < SECTIONS; i++)
        if (!reader->has_section[i])
            sw_loader_fail(reader->loader, "not a cube file: it has no <%s>", TAGS[i].name);
    if (!reader->loader->is_defined) {
        sw_loader_define(reader->loader);
        reader->row = sw_realloc(reader->row, reader->loader->cube->locations.count, sizeof *reader->row);
    }
}

static struct open_element start(struct reader *reader, const struct tag_name *known, struct attributes attributes)
{
    struct sw_loader *loader = reader->loader;
    struct open_element above = reader->open.at[reader->open.count - 1], element = {known->tag, known->detail};
    bool in_definition = above.tag < SW_ELEMENT_KINDS;
    if (known->tag < SW_ELEMENT_KINDS && (in_definition || above.tag == SECTION)) {
        element.place = start_definition(reader, known->tag, above, attributes);
    } else if (known->tag == SECTION && above.tag == ROOT) {
        reader->has_section[known->detail] = true;
        if (loader->is_defined)
            damaged(reader, "definitions follow the values: ", known->name);
    } else if (known->tag == ATTR && above.tag == ROOT) {
        take_attr(reader, attributes);
    } else if (known->tag == SEVERITY && above.tag == ROOT) {
        define(reader);
    } else if (known->tag == MATRIX && above.tag == SEVERITY) {
        element.place = referred_place(reader, SW_ELEMENT_METRIC, attributes);
    } else if (known->tag == ROW && above.tag == MATRIX && loader->wanted[above.place]) {
        element.place = referred_place(reader, SW_ELEMENT_CNODE, attributes);
    } else if (known->tag != TEXT || !in_definition) {
        loader->has_parameters |= known->tag == PARAMETER;
        loader->has_topologies |= known->tag == TOPOLOGY;
        element.tag = OTHER;
    }
    return element;
}

static void on_start(void *context, const xmlChar *name, const xmlChar *prefix, const xmlChar *uri, int namespace_count,
                     const xmlChar **namespaces, int attribute_count, int defaulted_count, const xmlChar **fields)
{
    (void)prefix, (void)uri, (void)namespace_count, (void)namespaces, (void)defaulted_count;
    struct reader *reader = context;
    struct attributes attributes = {fields, attribute_count};
    struct open_element element = {reader->open.count ? OTHER : ROOT};
    if (reader->open.count == SW_CUBE_DEEPEST)
        sw_loader_fail(reader->loader, "the cube nests more than %d levels deep, which is the limit", SW_CUBE_DEEPEST);
    check_attribute_count(reader, attribute_count);
    if (element.tag == ROOT)
        start_root(reader, (const char *)name, attributes);
    for (size_t i = 0; i < SW_COUNT(TAGS) && element.tag != ROOT && !reader->loader->error; i++)
        if (strcasecmp((const char *)name, TAGS[i].name) == 0) {
            element = start(reader, &TAGS[i], attributes);
            break;
        }
    if (element.tag == SW_ELEMENT_HARDWARE && strcasecmp((const char *)name, "node") == 0)
        reader->loader->elements[element.tag].at[element.place].class = "node";
    *SW_PUSH(reader->open) = element;
    reader->keeps_text = element.tag == TEXT || element.tag == ROW;
    reader->bytes_at_element = reader->bytes_read;
    clear_text(reader);
}

static void on_text(void *context, const xmlChar *text, int size)
{
    if (((struct reader *)context)->keeps_text)
        append_text(context, text, (size_t)size);
}

/* XML has no other characters up to the space. */
static bool is_blank(char c) { return c && (unsigned char)c <= ' '; }

static void end_row(struct reader *reader, uint32_t metric, uint32_t cnode)
{
    size_t count = 0, width = reader->loader->cube->locations.count;
    for (const char *at = reader->text.at, *end;; at = end) {
        while (is_blank(*at))
            at++;
        if (!*at)
            break;
        if (count == width) {
            damaged(reader, "a row has more values than there are locations", "");
            return;
        }
        reader->row[count++] = sw_cube_parse_number(at, &end);
        if (*end && !is_blank(*end)) {
            damaged(reader, "a row has something that is no number: ", at);
            return;
        }
    }
    sw_loader_add_row(reader->loader, metric, cnode, reader->row, count);
}

/* Names and descriptions keep their blanks. */
static const char *end_text(struct reader *reader, unsigned field)
{
    char *text = reader->text.at;
    if (field != FIELD(name) && field != FIELD(descr)) {
        for (char *end = text + reader->text.count; end > text && is_blank(end[-1]);)
            *--end = '\0';
        text += strspn(text, BLANKS);
    }
    sw_cube_unescape(text);
    return sw_intern_text(&reader->loader->texts, text);
}

static void on_end(void *context, const xmlChar *name, const xmlChar *prefix, const xmlChar *uri)
{
    (void)name, (void)prefix, (void)uri;
    struct reader *reader = context;
    const struct open_element *element = &reader->open.at[--reader->open.count];
    reader->keeps_text = false;
    if (reader->loader->error)
        return;
    if (element->tag == ROW)
        end_row(reader, element[-1].place, element->place);
    else if (element->tag == TEXT)
        reader->loader->elements[element[-1].tag].at[element[-1].place].texts[element->place] =
            end_text(reader, element->place);
}

static void on_document_type(void *context, const xmlChar *name, const xmlChar *public_id, const xmlChar *system_id)
{
    (void)name, (void)public_id, (void)system_id;
    struct reader *reader = context;
    sw_loader_fail(reader->loader, "not a cube file: it has a DOCTYPE");
    xmlStopParser(reader->parser);
}

static void on_error(void *context, const xmlError *error)
{
    struct reader *reader = context;
    if (error->level != XML_ERR_FATAL || reader->loader->error)
        return;
    const char *message = error->message ?: "";
    if (!reader->is_cube)
        sw_loader_fail(reader->loader, "not a cube file: it does not begin as Cube XML does");
    notice_cut(reader);
    sw_loader_fail(reader->loader, "%d: the cube is damaged: %.*s", error->line,
                   (int)SW_MIN(strcspn(message, "\n"), 200), message);
}

static void ignore_message(void *context, const char *format, ...) { (void)context, (void)format; }

void sw_loader_parse(struct sw_loader *loader, const char *head, size_t head_size, gzFile file, uint64_t size)
{
    struct reader reader = {loader, head, head_size, file, size};
    xmlSAXHandler handler = {
        .initialized = XML_SAX2_MAGIC,
        .startElementNs = on_start,
        .endElementNs = on_end,
        .characters = on_text,
        .ignorableWhitespace = on_text,
        .internalSubset = on_document_type,
        .serror = (xmlStructuredErrorFunc)on_error, /* its argument is const from libxml2 2.12 */
    };
    reader.parser = xmlCreateIOParserCtxt(&handler, &reader, read_bytes, NULL, &reader, XML_CHAR_ENCODING_NONE);
    if (!reader.parser) {
        sw_loader_fail(loader, "cannot read: %s", strerror(ENOMEM));
        return;
    }
    /* HUGE leaves the limits on depth and on an attribute's size to us. NOENT only decodes &amp; here. */
    xmlCtxtUseOptions(reader.parser, XML_PARSE_HUGE | XML_PARSE_NOENT | XML_PARSE_NONET);
    /* Encoding errors bypass the parser's own handler. */
    xmlSetGenericErrorFunc(NULL, ignore_message);
    if (xmlParseDocument(reader.parser) != 0)
        sw_loader_fail(loader, "not a cube file: it is not well-formed XML");
    xmlSetGenericErrorFunc(NULL, NULL);
    xmlFreeParserCtxt(reader.parser);
    define(&reader);
    SW_FREE(reader.open.at, reader.text.at, reader.row);
}
