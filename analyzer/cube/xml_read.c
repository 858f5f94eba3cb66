/* Reads one attribute of a cube file through libxml2's SAX interface, which builds no tree. A document type is
 * refused, so no entity is ever declared, let alone fetched or expanded. */
#include "cube/xml.h"

#include <errno.h>
#include <libxml/parser.h>

#include "cube/text.h"

static const char *const SECTIONS[] = {"metrics", "program", "system"};

struct reader {
    const char *path, *key;
    FILE *file;
    xmlParserCtxtPtr parser;
    size_t bytes_read, depth;
    bool is_cube, has_section[SW_COUNT(SECTIONS)];
    char *value;
    struct sw_error *error; /* the first */
};

static void fail(struct reader *reader, struct sw_error *error)
{
    if (reader->error)
        sw_error_free(error);
    else
        reader->error = error;
}

/* A failure looks like the end of the file to libxml2, which would print it. */
static int read_bytes(void *context, char *bytes, int size)
{
    struct reader *reader = context;
    size_t count = reader->error ? 0 : fread(bytes, 1, size, reader->file);
    if (ferror(reader->file))
        fail(reader, sw_error_new("%s: cannot read: %s", reader->path, strerror(errno)));
    reader->bytes_read += count;
    if (reader->bytes_read == 0)
        fail(reader, sw_error_new("%s: not a cube file: it is empty", reader->path));
    return (int)count;
}

/* The attribute's value, which the caller frees, or NULL. */
static char *attribute(const xmlChar **attributes, int count, const char *name)
{
    enum { NAME, PREFIX, URI, VALUE, VALUE_END, FIELDS };
    for (; count > 0; count--, attributes += FIELDS) {
        if (xmlStrEqual(attributes[NAME], BAD_CAST name)) {
            size_t size = attributes[VALUE_END] - attributes[VALUE];
            char *value = memcpy(sw_calloc(size + 1, 1), attributes[VALUE], size);
            sw_cube_unescape(value);
            return value;
        }
    }
    return NULL;
}

static void on_start(void *context, const xmlChar *name, const xmlChar *prefix, const xmlChar *uri, int namespace_count,
                     const xmlChar **namespaces, int attribute_count, int defaulted_count, const xmlChar **attributes)
{
    (void)prefix, (void)uri, (void)namespace_count, (void)namespaces, (void)defaulted_count;
    struct reader *reader = context;
    if (++reader->depth == 1) {
        reader->is_cube = xmlStrEqual(name, BAD_CAST "cube");
        if (!reader->is_cube)
            fail(reader, sw_error_new("%s: not a cube file: its root element is <%.40s>", reader->path, name));
    }
    if (reader->depth != 2)
        return;
    for (size_t i = 0; i < SW_COUNT(SECTIONS); i++)
        reader->has_section[i] |= xmlStrEqual(name, BAD_CAST SECTIONS[i]);
    if (!reader->value && xmlStrEqual(name, BAD_CAST "attr")) {
        SW_AUTOFREE char *key = attribute(attributes, attribute_count, "key");
        if (key && strcmp(key, reader->key) == 0)
            reader->value = attribute(attributes, attribute_count, "value");
    }
}

static void on_end(void *context, const xmlChar *name, const xmlChar *prefix, const xmlChar *uri)
{
    (void)name, (void)prefix, (void)uri;
    ((struct reader *)context)->depth--;
}

static void on_document_type(void *context, const xmlChar *name, const xmlChar *public_id, const xmlChar *system_id)
{
    (void)name, (void)public_id, (void)system_id;
    struct reader *reader = context;
    fail(reader, sw_error_new("%s: not a cube file: it has a DOCTYPE", reader->path));
    xmlStopParser(reader->parser);
}

static void on_error(void *context, const xmlError *error)
{
    struct reader *reader = context;
    if (error->level != XML_ERR_FATAL || reader->error)
        return;
    const char *message = error->message ?: "";
    const xmlParserInput *input = reader->parser->input;
    /* A cut can fall inside a name or a character, which the parser finds fault with a few bytes early. */
    bool at_end = feof(reader->file) && input && !memchr(input->cur, '>', input->end - input->cur);
    if (!reader->is_cube)
        fail(reader, sw_error_new("%s: not a cube file: it does not begin as Cube XML does", reader->path));
    else if (at_end && reader->depth > 0)
        fail(reader, sw_error_new("%s: the cube is cut off after %zu bytes", reader->path, reader->bytes_read));
    else
        fail(reader, sw_error_new("%s:%d: the cube is damaged: %.*s", reader->path, error->line,
                                  (int)SW_MIN(strcspn(message, "\n"), 200), message));
}

static void ignore_message(void *context, const char *format, ...) { (void)context, (void)format; }

static void parse(struct reader *reader)
{
    xmlSAXHandler handler = {
        .initialized = XML_SAX2_MAGIC,
        .startElementNs = on_start,
        .endElementNs = on_end,
        .internalSubset = on_document_type,
        .serror = (xmlStructuredErrorFunc)on_error, /* its argument is const from libxml2 2.12 */
    };
    reader->parser = xmlCreateIOParserCtxt(&handler, reader, read_bytes, NULL, reader, XML_CHAR_ENCODING_NONE);
    if (!reader->parser) {
        fail(reader, sw_error_new("%s: cannot read: %s", reader->path, strerror(ENOMEM)));
        return;
    }
    /* HUGE lifts the limits on depth and on an attribute's size. NOENT only decodes &amp; here. */
    xmlCtxtUseOptions(reader->parser, XML_PARSE_HUGE | XML_PARSE_NOENT | XML_PARSE_NONET);
    /* Encoding errors bypass the parser's own handler. */
    xmlSetGenericErrorFunc(NULL, ignore_message);
    if (xmlParseDocument(reader->parser) != 0)
        fail(reader, sw_error_new("%s: not a cube file: it is not well-formed XML", reader->path));
    xmlSetGenericErrorFunc(NULL, NULL);
    xmlFreeParserCtxt(reader->parser);
}

struct sw_error *sw_cube_read_attr(const char *path, const char *key, char **value)
{
    *value = NULL;
    struct reader reader = {.path = path, .key = key, .file = fopen(path, "rbe")};
    if (!reader.file)
        return sw_error_new("%s: cannot open: %s", path, strerror(errno));
    parse(&reader);
    fclose(reader.file);
    for (size_t i = 0; i < SW_COUNT(SECTIONS); i++)
        if (!reader.has_section[i])
            fail(&reader, sw_error_new("%s: not a cube file: it has no <%s>", path, SECTIONS[i]));
    if (reader.error)
        free(reader.value);
    else
        *value = reader.value;
    return reader.error;
}
