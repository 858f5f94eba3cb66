#include "fuzz.h"
#include "live/definition.h"
#include "live/live.h"

void fuzz_measure(struct sw_live *live, const char *trace, const char *text)
{
    json_t *object;
    uint32_t id = 0;
    struct sw_error *error = sw_definition_split(text, &object) ?: sw_live_define(live, object, &id);
    if (!error) {
        json_decref(sw_live_measurement(live, id, &(struct sw_live_detail){.parts = true}));
        sw_live_delete(live, id);
    }
    if (!error && fuzz_sometimes(50))
        FUZZ_RUN("watch", trace, "--once", "--by-process", "--format", "csv", "-m", text);
    sw_error_free(error);
    json_decref(object);
}
