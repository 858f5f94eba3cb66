/* libpfm4, which is loaded only when a name needs it. */
#include "launch/counters.h"

#ifdef SW_HAVE_PFM

#include <dlfcn.h>
#include <perfmon/pfmlib_perf_event.h>
#include <stdio.h>

#define PFM(name) ((__typeof__(&pfm_##name))dlsym(library, "pfm_" #name))

static void *library;

bool sw_pfm_load(void)
{
    static bool tried;
    if (!tried && (library = dlopen("libpfm.so.4", RTLD_NOW)) && PFM(initialize)() != PFM_SUCCESS)
        library = NULL;
    tried = true;
    dlerror();
    return library;
}

/* The setting is read once, and must not reach the traced program. */
static bool load_all_processors(void)
{
    static const char setting[] = "LIBPFM_ENCODE_INACTIVE";
    bool ours = !getenv(setting) && setenv(setting, "1", 0) == 0, loaded = sw_pfm_load();
    if (ours)
        unsetenv(setting);
    return loaded;
}

static int encode(const char *name, struct perf_event_attr *attributes)
{
    pfm_perf_encode_arg_t request = {.attr = attributes, .size = sizeof request};
    return PFM(get_os_event_encoding)(name, PFM_PLM3, PFM_OS_PERF_EVENT, &request);
}

bool sw_pfm_encode(const char *name, struct sw_perf_event *event)
{
    struct perf_event_attr found = {.size = sizeof found};
    if (!sw_pfm_load() || encode(name, &found) != PFM_SUCCESS)
        return false;
    *event = (struct sw_perf_event){found.type,    found.config,       found.config1,
                                    found.config2, found.exclude_user, found.exclude_kernel};
    return true;
}

static bool is_valid(const char *name)
{
    int result = encode(name, &(struct perf_event_attr){.size = sizeof(struct perf_event_attr)});
    return result == PFM_SUCCESS || result == PFM_ERR_NOTSUPP;
}

static bool describe(int number, pfm_pmu_info_t *unit)
{
    *unit = (pfm_pmu_info_t){.size = sizeof *unit};
    return PFM(get_pmu_info)((pfm_pmu_t)number, unit) == PFM_SUCCESS;
}

/* The installed library may know more units than its header did. */
enum { MOST_UNITS = 2 * PFM_PMU_MAX };

bool sw_pfm_knows_anywhere(const char *name)
{
    if (!load_all_processors())
        return false;
    bool known = is_valid(name);
    pfm_pmu_info_t unit;
    for (int number = 0; number < MOST_UNITS && !known && !strstr(name, "::"); number++) {
        char qualified[2 * SW_COUNTER_NAME_SIZE];
        known = describe(number, &unit) && snprintf(qualified, sizeof qualified, "%s::%s", unit.name, name) > 0 &&
                is_valid(qualified);
    }
    return known;
}

static void visit_event(int index, sw_name_visitor *visit, void *context)
{
    pfm_event_info_t event = {.size = sizeof event};
    if (PFM(get_event_info)(index, PFM_OS_NONE, &event) != PFM_SUCCESS)
        return;
    visit(event.name, context);
    for (int i = 0; i < event.nattrs; i++) {
        char name[SW_COUNTER_NAME_SIZE];
        pfm_event_attr_info_t mask = {.size = sizeof mask};
        if (PFM(get_event_attr_info)(index, i, PFM_OS_NONE, &mask) == PFM_SUCCESS && mask.type == PFM_ATTR_UMASK &&
            snprintf(name, sizeof name, "%s:%s", event.name, mask.name) > 0)
            visit(name, context);
    }
}

void sw_pfm_each_name(sw_name_visitor *visit, void *context)
{
    pfm_pmu_info_t unit;
    for (int number = 0; number < MOST_UNITS && load_all_processors(); number++)
        if (describe(number, &unit) && unit.type != PFM_PMU_TYPE_UNCORE)
            for (int index = unit.first_event; index >= 0; index = PFM(get_event_next)(index))
                visit_event(index, visit, context);
}

#else

bool sw_pfm_load(void) { return false; }

bool sw_pfm_encode(const char *name, struct sw_perf_event *event)
{
    (void)name, (void)event;
    return false;
}

bool sw_pfm_knows_anywhere(const char *name)
{
    (void)name;
    return false;
}

void sw_pfm_each_name(sw_name_visitor *visit, void *context) { (void)visit, (void)context; }

#endif
