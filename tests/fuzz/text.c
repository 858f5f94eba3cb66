/* The text form of a trace. */
#include "stallwatch/text.h"

#include "fuzz.h"

/* NULL if the text is refused. */
static char *import_and_print(const void *text, size_t size, const char *folder)
{
    fuzz_write("input.txt", text, size);
    fuzz_empty_folder(folder);
    struct sw_trace *trace = NULL;
    struct sw_error *error = sw_text_import("input.txt", folder) ?: sw_trace_open(folder, &trace);
    char *printed = NULL;
    if (error) {
        fuzz_require(strncmp(sw_error_message(error), "input.txt:", strlen("input.txt:")) == 0,
                     "an error names the file");
    } else {
        size_t length;
        FILE *out = open_memstream(&printed, &length);
        fuzz_require(sw_text_export(trace, out) == 0, "an imported trace is intact");
        fclose(out);
    }
    sw_error_free(error);
    sw_trace_close(trace);
    return printed;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_begin(data, size);
    SW_AUTOFREE char *printed = import_and_print(data, size, "input.sw");
    if (!printed)
        return 0;
    if (fuzz_sometimes(4)) {
        SW_AUTOFREE char *again = import_and_print(printed, strlen(printed), "again.sw");
        fuzz_require(again && strcmp(printed, again) == 0, "a printed trace reads back as itself");
    }
    fuzz_use_trace("input.sw", 2);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    return fuzz_mutate_text(data, size, room, seed);
}
