/* Turns a file's definitions into the dimensions of a cube. */
#include <strings.h>

#include "cube/loader.h"
#include "stallwatch/defs.h"

#define BLANKS " \t\r\n"

uint32_t sw_parse_id(const char *text)
{
    char *end;
    long long number = strtoll(text, &end, 10);
    return end == text || end[strspn(end, BLANKS)] || number < 0 || number >= SW_NONE ? SW_NONE : (uint32_t)number;
}

static uint32_t number_or(const char *text, uint32_t fallback)
{
    uint32_t number = sw_parse_id(text);
    return number == SW_NONE ? fallback : number;
}

static bool is(const char *text, const char *word) { return strcasecmp(text, word) == 0; }

static bool starts(const char *text, const char *word) { return strncasecmp(text, word, strlen(word)) == 0; }

static bool index_ids(struct sw_loader *loader, enum sw_element_kind kind, const char *what)
{
    if (!loader->elements[kind].count)
        return sw_loader_fail(loader, "the cube is damaged: it has no %s", what);
    for (size_t place = 0; place < loader->elements[kind].count; place++) {
        const struct sw_element *element = &loader->elements[kind].at[place];
        if (element->id == SW_NONE)
            return sw_loader_fail(loader, "the cube is damaged: a %s has no valid id", what);
        bool is_ghost = is(element->viztype, "GHOST"); /* those have ids of their own */
        struct sw_map_entry *entry = sw_map_put(&loader->places, sw_pair(is_ghost, kind), element->id);
        if (entry->value)
            return sw_loader_fail(loader, "the cube is damaged: two %ss have the id %u", what, element->id);
        entry->value = place + 1;
    }
    return true;
}

static const char *unit_of(const char *text)
{
    static const char *const units[] = {"sec", "occ", "bytes"};
    for (size_t i = 0; i < SW_COUNT(units); i++)
        if (is(text, units[i]))
            return units[i];
    return text;
}

/* Takes the attrs that say how a metric of Cube 3 is combined out of the cube. */
static void take_combine_attrs(struct sw_cube *cube)
{
    size_t kept = 0;
    SW_EACH (attr, cube->attrs) {
        uint32_t metric = starts(attr->key, SW_CUBE_COMBINE_KEY)
                              ? sw_cube_find_metric(cube, attr->key + strlen(SW_CUBE_COMBINE_KEY))
                              : SW_NONE;
        if (metric == SW_NONE)
            cube->attrs.at[kept++] = *attr;
        else
            cube->metrics.at[metric].combine = is(attr->value, "min") ? SW_COMBINE_MIN : SW_COMBINE_MAX;
    }
    cube->attrs.count = kept;
}

static void define_metrics(struct sw_loader *loader)
{
    struct sw_cube *cube = loader->cube;
    SW_EACH (element, loader->elements[SW_ELEMENT_METRIC]) {
        bool below_void = element->parent != SW_NONE && cube->metrics.at[element->parent].is_void;
        sw_cube_add_metric(cube, &(struct sw_cube_metric){
                                     .id = *element->uniq_name ? element->uniq_name : element->name,
                                     .name = element->name,
                                     .description = element->descr,
                                     .unit = unit_of(element->uom),
                                     .parent = element->parent,
                                     .combine = is(element->dtype, "MINDOUBLE")   ? SW_COMBINE_MIN
                                                : is(element->dtype, "MAXDOUBLE") ? SW_COMBINE_MAX
                                                                                  : SW_COMBINE_SUM,
                                     .is_void = below_void || is(element->val, "VOID"),
                                 });
    }
    take_combine_attrs(cube);
    loader->wanted = sw_calloc(cube->metrics.count, sizeof *loader->wanted);
    for (uint32_t i = 0; i < cube->metrics.count; i++)
        loader->wanted[i] =
            !cube->metrics.at[i].is_void && (!loader->opts.wants || loader->opts.wants(loader->opts.context, cube, i));
}

static uint32_t find_name(const char *name, const char *(*name_of)(unsigned))
{
    for (unsigned i = 0; name_of(i); i++)
        if (is(name, name_of(i)))
            return i;
    return SW_NONE;
}

/* Cube 3 files of other tools tell a region's kind only by its name and a description such as "MPI". */
static void guess_kind(const struct sw_element *element, struct sw_cube_region *region)
{
    static const struct {
        const char *prefix;
        uint32_t role;
    } constructs[] = {{"!$omp parallel", SW_ROLE_PARALLEL},
                      {"!$omp barrier", SW_ROLE_BARRIER},
                      {"!$omp ibarrier", SW_ROLE_IMPLICIT_BARRIER},
                      {"!$omp implicit barrier", SW_ROLE_IMPLICIT_BARRIER},
                      {"!$omp critical @", SW_ROLE_CRITICAL}};
    if (is(element->descr, "MPI") || (starts(element->name, "MPI_") && !is(element->descr, "USR"))) {
        region->paradigm = SW_PARADIGM_MPI;
        region->role = sw_mpi_role(element->name);
    } else if (is(element->descr, "OMP") || starts(element->name, "!$omp ")) {
        region->paradigm = SW_PARADIGM_OPENMP;
        for (size_t i = 0; i < SW_COUNT(constructs); i++)
            if (starts(element->name, constructs[i].prefix))
                region->role = constructs[i].role;
    } else if (is(element->name, "TRACING")) {
        region->paradigm = SW_PARADIGM_MEASUREMENT;
    }
}

static void find_kind(const struct sw_element *element, struct sw_cube_region *region)
{
    char ours[2][32];
    bool described = sscanf(element->descr, "paradigm: %31[^;]; role: %31[^;]", ours[0], ours[1]) == 2;
    const char *paradigm = described ? ours[0] : element->paradigm, *role = described ? ours[1] : element->role;
    if (!*paradigm || is(paradigm, "unknown")) {
        guess_kind(element, region);
        return;
    }
    uint32_t known_paradigm = find_name(paradigm, sw_paradigm_name), known_role = find_name(role, sw_role_name);
    bool shares_work = is(role, "loop") || is(role, "sections") || is(role, "single");
    region->paradigm = known_paradigm == SW_NONE ? SW_PARADIGM_USER : known_paradigm;
    region->role = known_role != SW_NONE ? known_role : shares_work ? SW_ROLE_WORKSHARE : SW_ROLE_FUNCTION;
}

static bool define_program(struct sw_loader *loader)
{
    SW_AUTOFREE uint32_t *regions = sw_calloc(loader->elements[SW_ELEMENT_REGION].count, sizeof *regions);
    size_t place = 0;
    SW_EACH (element, loader->elements[SW_ELEMENT_REGION]) {
        struct sw_cube_region region = {element->name, element->mod, number_or(element->begin, 0),
                                        number_or(element->end, 0)};
        find_kind(element, &region);
        regions[place++] = sw_cube_add_region(loader->cube, &region);
    }
    loader->nodes = sw_calloc(loader->elements[SW_ELEMENT_CNODE].count, sizeof *loader->nodes);
    place = 0;
    SW_EACH (element, loader->elements[SW_ELEMENT_CNODE]) {
        uint64_t callee = sw_map_get(&loader->places, SW_ELEMENT_REGION, sw_parse_id(element->callee));
        if (!callee)
            return sw_loader_fail(loader,
                                  "the cube is damaged: cnode %u calls the region '%.20s', which is not defined",
                                  element->id, element->callee);
        struct sw_cube_node node = {element->parent == SW_NONE ? SW_NONE : loader->nodes[element->parent],
                                    regions[callee - 1], element->mod, number_or(element->line, 0)};
        loader->nodes[place++] = sw_cube_add_node(loader->cube, &node);
    }
    return true;
}

struct thread {
    uint32_t rank, process, number, id, column;
    const char *name;
};

static int by_id(const void *a, const void *b)
{
    return SW_ORDER(((const struct thread *)a)->id, ((const struct thread *)b)->id);
}

static int by_rank(const void *left, const void *right)
{
    const struct thread *a = left, *b = right;
    return SW_ORDER(a->rank, b->rank) ?: SW_ORDER(a->process, b->process) ?: SW_ORDER(a->number, b->number) ?: by_id(a, b);
}

char *sw_cube_node_name(const char *host, const char *pod, const char *container)
{
    return sw_format("%s%s%s%s%s", host, *pod ? "/" : "", pod, *container ? "/" : "", container);
}

/* Takes a node of Cube 3 apart if it stands for a container. */
static void split_node(struct sw_loader *loader, const struct sw_element *node, struct sw_cube_location *location)
{
    if (!starts(node->descr, SW_CUBE_POD_MARK))
        return;
    const char *start = node->descr + strlen(SW_CUBE_POD_MARK);
    for (const char *mark = start; (mark = strstr(mark, SW_CUBE_CONTAINER_MARK)); mark++) {
        const char *container = mark + strlen(SW_CUBE_CONTAINER_MARK);
        SW_AUTOFREE char *pod = sw_format("%.*s", (int)(mark - start), start);
        SW_AUTOFREE char *end = sw_cube_node_name("", pod, container);
        if (sw_has_suffix(node->name, end)) {
            SW_AUTOFREE char *host = sw_format("%.*s", (int)(strlen(node->name) - strlen(end)), node->name);
            location->host = sw_intern_text(&loader->texts, host);
            location->pod = sw_intern_text(&loader->texts, pod);
            location->container = container;
            return;
        }
    }
}

/* The host is the nearest level above a process that is a node, or else the one just above it and its pod. */
static void find_levels(struct sw_loader *loader, const struct sw_element *process, struct sw_cube_location *location)
{
    enum { LEVELS = 16 };
    const struct sw_element *levels = loader->elements[SW_ELEMENT_HARDWARE].at, *host = NULL;
    for (uint32_t at = process->parent, step = 0; at != SW_NONE && step < LEVELS; at = levels[at].parent, step++) {
        if (is(levels[at].class, "container"))
            location->container = levels[at].name;
        else if (is(levels[at].class, "pod"))
            location->pod = levels[at].name;
        else if (!host || (is(levels[at].class, "node") && !is(host->class, "node")))
            host = &levels[at];
    }
    location->host = host ? host->name : "";
    if (host && !loader->is_cube4)
        split_node(loader, host, location);
}

static bool define_system(struct sw_loader *loader)
{
    const struct sw_element *processes = loader->elements[SW_ELEMENT_PROCESS].at;
    size_t count = loader->elements[SW_ELEMENT_THREAD].count;
    SW_AUTOFREE struct thread *threads = sw_calloc(count, sizeof *threads);
    for (size_t i = 0; i < count; i++) {
        const struct sw_element *element = &loader->elements[SW_ELEMENT_THREAD].at[i];
        if (element->parent == SW_NONE)
            return sw_loader_fail(loader, "the cube is damaged: location %u is in no process", element->id);
        threads[i] = (struct thread){number_or(processes[element->parent].rank, element->parent), element->parent,
                                     number_or(element->rank, 0), element->id, .name = element->name};
    }
    qsort(threads, count, sizeof *threads, by_id);
    for (uint32_t i = 0; i < count; i++)
        threads[i].column = i;
    qsort(threads, count, sizeof *threads, by_rank);
    loader->locations = sw_calloc(count, sizeof *loader->locations);
    for (const struct thread *thread = threads; thread < threads + count; thread++) {
        const struct sw_element *process = &processes[thread->process];
        struct sw_cube_location location = {NULL, process->name, thread->name, thread->rank, thread->number};
        find_levels(loader, process, &location);
        loader->locations[thread->column] = sw_cube_add_location(loader->cube, &location);
    }
    return true;
}

void sw_loader_define(struct sw_loader *loader)
{
    loader->is_defined =
        !loader->error && index_ids(loader, SW_ELEMENT_METRIC, "metric") &&
        index_ids(loader, SW_ELEMENT_REGION, "region") && index_ids(loader, SW_ELEMENT_CNODE, "cnode") &&
        index_ids(loader, SW_ELEMENT_THREAD, "location") && define_program(loader) && define_system(loader);
    if (loader->is_defined)
        define_metrics(loader);
}
