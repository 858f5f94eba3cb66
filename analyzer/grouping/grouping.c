#include "grouping/grouping.h"

#include <math.h>
#include <strings.h>

#include "report/json.h"
#include "report/lookup.h"
#include "report/values.h"
#include "util/map.h"

enum level { HOST, POD, CONTAINER, PROGRAM, PROCESS, THREAD, FUNCTION, STACK, LEVEL_COUNT };
static const char *const level_names[LEVEL_COUNT] = {"host",    "pod",    "container", "program",
                                                     "process", "thread", "function",  "stack"};

struct levels {
    enum level at[LEVEL_COUNT];
    size_t count;
    size_t depth[LEVEL_COUNT]; /* from 1; 0 if it is not asked for */
};

struct group {
    uint32_t parent, depth;
    uint32_t node, location; /* of its first cell */
    uint32_t number;
    double value;
};

struct grouper {
    const struct sw_cube *cube;
    struct levels levels;
    uint32_t *stacks; /* by node: equal for equal names from the root down */
    uint32_t *roots;  /* by node */
    struct sw_intern keys;
    SW_VEC(struct group) groups;
};

static struct sw_error *parse_levels(const char *list, struct levels *out)
{
    SW_AUTOFREE char *copy = sw_strdup(list);
    *out = (struct levels){0};
    for (char *rest = copy, *word; (word = strsep(&rest, ", "));) {
        struct sw_suggestion suggestion = {word};
        enum level level = 0;
        if (!*word)
            continue;
        for (; level < LEVEL_COUNT && strcasecmp(word, level_names[level]) != 0; level++)
            sw_suggestion_offer(&suggestion, level_names[level]);
        if (level == LEVEL_COUNT) {
            SW_AUTOFREE char *hint = sw_suggestion_text(
                &suggestion, "; there are host, pod, container, program, process, thread, function and stack");
            return sw_error_new("--group-by: there is no level '%s'%s", word, hint);
        }
        if (out->depth[level])
            return sw_error_new("--group-by: '%s' comes twice", word);
        out->at[out->count++] = level;
        out->depth[level] = out->count;
    }
    return out->count ? NULL : sw_error_new("--group-by needs a list such as container,process,function");
}

struct sw_error *sw_grouping_check(const char *levels) { return parse_levels(levels, &(struct levels){0}); }

static const struct sw_cube_region *region_at(const struct sw_cube *cube, uint32_t node)
{
    return &cube->regions.at[cube->nodes.at[node].region];
}

static uint32_t *number_stacks(const struct sw_cube *cube)
{
    struct sw_intern keys = {0};
    uint32_t *stacks = sw_calloc(cube->nodes.count, sizeof *stacks);
    for (uint32_t node = 0; node < cube->nodes.count; node++) {
        uint32_t parent = cube->nodes.at[node].parent;
        uint64_t key[] = {parent == SW_NONE ? SW_NONE : stacks[parent], (uintptr_t)region_at(cube, node)->name};
        stacks[node] = sw_intern(&keys, key, sizeof key);
    }
    sw_intern_release(&keys);
    return stacks;
}

static uint32_t *find_roots(const struct sw_cube *cube)
{
    uint32_t *roots = sw_calloc(cube->nodes.count, sizeof *roots);
    for (uint32_t node = 0; node < cube->nodes.count; node++)
        roots[node] = cube->nodes.at[node].parent == SW_NONE ? node : roots[cube->nodes.at[node].parent];
    return roots;
}

static bool is_inside(const struct levels *levels, enum level inner, enum level outer)
{
    return levels->depth[outer] && levels->depth[outer] < levels->depth[inner];
}

/* Equal for the cells of one group. A cube's equal texts have one address. Outside a process, threads go by name. */
static void find_key(const struct grouper *grouper, enum level level, const struct sw_cube_cell *cell, uint64_t key[2])
{
    const struct sw_cube_location *location = &grouper->cube->locations.at[cell->location];
    const struct sw_cube_region *region = region_at(grouper->cube, cell->node);
    const uint64_t keys[LEVEL_COUNT][2] = {
        [HOST] = {(uintptr_t)location->host},
        [POD] = {(uintptr_t)location->pod},
        [CONTAINER] = {(uintptr_t)location->container, (uintptr_t)location->pod},
        [PROGRAM] = {grouper->stacks[grouper->roots[cell->node]]},
        [PROCESS] = {location->rank},
        [THREAD] = {(uintptr_t)location->thread_name, is_inside(&grouper->levels, THREAD, PROCESS) * location->thread},
        [FUNCTION] = {(uintptr_t)region->name, (uintptr_t)region->file},
        [STACK] = {grouper->stacks[cell->node]},
    };
    memcpy(key, keys[level], sizeof keys[level]);
}

static void add_cell(struct grouper *grouper, const struct sw_cube_cell *cell)
{
    uint64_t key[3] = {SW_NONE};
    for (uint32_t depth = 0; depth < grouper->levels.count; depth++) {
        find_key(grouper, grouper->levels.at[depth], cell, key + 1);
        uint32_t number = sw_intern(&grouper->keys, key, sizeof key);
        if (number == grouper->groups.count)
            *SW_PUSH(grouper->groups) = (struct group){(uint32_t)key[0], depth, cell->node, cell->location, number};
        grouper->groups.at[number].value += cell->value;
        key[0] = number;
    }
}

static char *name_of(const struct grouper *grouper, enum level level, const struct group *group)
{
    const struct sw_cube_location *location = &grouper->cube->locations.at[group->location];
    const char *container = *location->container ? location->container : "(no container)";
    SW_AUTOFREE char *number = sw_format("thread %u", location->thread);
    switch (level) {
    case HOST:
        return sw_strdup(location->host);
    case POD:
        return sw_strdup(*location->pod ? location->pod : "(no pod)");
    case CONTAINER:
        return *location->pod && !is_inside(&grouper->levels, CONTAINER, POD)
                   ? sw_format("%s/%s", location->pod, container)
                   : sw_strdup(container);
    case PROGRAM:
        return sw_strdup(region_at(grouper->cube, grouper->roots[group->node])->name);
    case PROCESS:
        return sw_strdup(location->process_name);
    case THREAD:
        return is_inside(&grouper->levels, THREAD, PROCESS) && strcasecmp(location->thread_name, number) != 0
                   ? sw_format("%s (%s)", location->thread_name, number)
                   : sw_strdup(location->thread_name);
    default:
        return sw_strdup(region_at(grouper->cube, group->node)->name);
    }
}

static json_t *describe(const struct grouper *grouper, const struct group *group, double total)
{
    enum level level = grouper->levels.at[group->depth];
    json_t *object = json_pack("{s:o, s:o, s:o}", "name", sw_json_take(name_of(grouper, level, group)), "value",
                               sw_json_number(group->value), "share", sw_json_number(total ? group->value / total : 0));
    if (level == FUNCTION && *region_at(grouper->cube, group->node)->file)
        json_object_set_new(object, "file", sw_json_text(region_at(grouper->cube, group->node)->file));
    if (level == STACK) {
        json_t *node = sw_describe_node(grouper->cube, group->node);
        json_object_set(object, "callpath", json_object_get(node, "callpath"));
        json_decref(node);
    }
    if (group->depth + 1 < grouper->levels.count)
        json_object_set_new(object, "groups", json_array());
    return object;
}

/* Parents first, and the largest first; in a difference that may be a fall. */
static int by_depth_and_size(const void *left, const void *right)
{
    const struct group *a = left, *b = right;
    return SW_ORDER(a->depth, b->depth) ?: SW_ORDER(fabs(b->value), fabs(a->value)) ?: SW_ORDER(a->number, b->number);
}

static json_t *nest(struct grouper *grouper, double total)
{
    json_t *outermost = json_array();
    SW_AUTOFREE json_t **lists = sw_calloc(grouper->groups.count + 1, sizeof(json_t *));
    SW_SORT(grouper->groups, by_depth_and_size);
    SW_EACH (group, grouper->groups) {
        json_t *object = describe(grouper, group, total);
        lists[group->number] = json_object_get(object, "groups");
        json_array_append_new(group->parent == SW_NONE ? outermost : lists[group->parent], object);
    }
    return outermost;
}

struct sw_error *sw_grouping_new(const struct sw_cube *cube, uint32_t metric, const char *levels, json_t **out)
{
    struct grouper grouper = {cube};
    SW_TRY(parse_levels(levels, &grouper.levels));
    grouper.stacks = number_stacks(cube);
    grouper.roots = find_roots(cube);
    double total = 0;
    SW_EACH (cell, cube->cells.at[metric]) {
        add_cell(&grouper, cell);
        total += cell->value;
    }
    json_t *names = json_array();
    for (size_t i = 0; i < grouper.levels.count; i++)
        json_array_append_new(names, json_string(level_names[grouper.levels.at[i]]));
    const struct sw_cube_metric *def = &cube->metrics.at[metric];
    *out = json_pack("{s:i, s:o, s:o, s:o, s:o, s:o, s:o}", "version", 1, "metric", sw_json_text(def->id), "name",
                     sw_json_text(def->name), "unit", sw_json_text(def->unit), "total", sw_json_number(total),
                     "group_by", names, "groups", nest(&grouper, total));
    sw_intern_release(&grouper.keys);
    SW_FREE(grouper.stacks, grouper.roots, grouper.groups.at);
    return NULL;
}
