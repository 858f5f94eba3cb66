/* JUnit XML: a suite for each input, and a case for each check. */
#include <libxml/xmlwriter.h>

#include "check/results.h"
#include "report/json.h"
#include "report/wrap.h"
#include "util/base.h"

static void text_attribute(xmlTextWriterPtr xml, const char *name, const char *text)
{
    SW_AUTOFREE char *safe = sw_printable(text);
    xmlTextWriterWriteAttribute(xml, BAD_CAST name, BAD_CAST safe);
}

static void begin_suite(xmlTextWriterPtr xml, const char *element, const char *name, struct sw_tally tally)
{
    xmlTextWriterStartElement(xml, BAD_CAST element);
    text_attribute(xml, "name", name);
    xmlTextWriterWriteFormatAttribute(xml, BAD_CAST "tests", "%zu", tally.checks + tally.errors);
    xmlTextWriterWriteFormatAttribute(xml, BAD_CAST "failures", "%zu", tally.failures);
    xmlTextWriterWriteFormatAttribute(xml, BAD_CAST "errors", "%zu", tally.errors);
}

static void write_line(xmlTextWriterPtr xml, const char *text)
{
    SW_AUTOFREE char *safe = sw_printable(text), *line = sw_format("%s\n", safe);
    xmlTextWriterWriteString(xml, BAD_CAST line);
}

/* `outcome` is "failure", "error" or "system-out". Some CI systems show only its text, and others only its message. */
static void write_case(xmlTextWriterPtr xml, const char *input, const char *name, const char *outcome,
                       const char *message, const json_t *places)
{
    size_t index;
    const json_t *place;
    xmlTextWriterStartElement(xml, BAD_CAST "testcase");
    text_attribute(xml, "classname", input);
    text_attribute(xml, "name", name);
    xmlTextWriterStartElement(xml, BAD_CAST outcome);
    if (strcmp(outcome, "system-out") != 0)
        text_attribute(xml, "message", message);
    write_line(xml, message);
    json_array_foreach (places, index, place)
        write_line(xml, sw_json_get_text(place, "text"));
    xmlTextWriterEndElement(xml);
    xmlTextWriterEndElement(xml);
}

/* The caller finds a failure in the stream; libxml2 would print it. */
static int write_bytes(void *out, const char *bytes, int size)
{
    fwrite(bytes, 1, (size_t)size, out);
    return size;
}

void sw_check_write_junit(const json_t *document, FILE *out)
{
    size_t index, number;
    const json_t *input, *check;
    xmlTextWriterPtr xml = xmlNewTextWriter(xmlOutputBufferCreateIO(write_bytes, NULL, out, NULL));
    xmlTextWriterSetIndent(xml, 1);
    xmlTextWriterStartDocument(xml, "1.0", "UTF-8", NULL);
    begin_suite(xml, "testsuites", "stallwatch check", sw_check_tally_all(document));
    json_array_foreach (json_object_get(document, "inputs"), index, input) {
        const char *name = sw_json_get_text(input, "name");
        begin_suite(xml, "testsuite", name, sw_check_tally(input));
        if (json_object_get(input, "error"))
            write_case(xml, name, "can be checked", "error", sw_json_get_text(input, "error"), NULL);
        json_array_foreach (json_object_get(input, "checks"), number, check)
            write_case(xml, name, sw_json_get_text(check, "name"),
                       json_is_true(json_object_get(check, "passed")) ? "system-out" : "failure",
                       sw_json_get_text(check, "message"), json_object_get(check, "places"));
        xmlTextWriterEndElement(xml);
    }
    xmlTextWriterEndDocument(xml);
    xmlFreeTextWriter(xml);
}
