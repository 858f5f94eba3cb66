#include "script/state.h"

#include <lauxlib.h>
#include <lualib.h>
#include <math.h>

#include "report/json.h"
#include "stallwatch/defs.h"

/* The host's Lua files are part of the program. */
#define HOST_MODULES(X)                                                                                                \
    X(host) X(sandbox) X(guard) X(marks) X(ratios) X(registry) X(records) X(reporting) X(dispatch) X(results) X(vetting)
#define EMBED(symbol, file)                                                                                            \
    __asm__(".pushsection .rodata\n" #symbol ": .incbin \"" file "\"\n.byte 0\n.popsection");                          \
    extern const char symbol[] __attribute__((visibility("hidden")));
#define EMBED_MODULE(name) EMBED(sw_lua_##name, "analyzer/script/" #name ".lua")
HOST_MODULES(EMBED_MODULE)
EMBED(sw_lua_declarations, SW_DECLARATIONS)

enum { DEEPEST_VALUE = 32 };

static const char host_key = 0;

// NOLINTBEGIN(misc-no-recursion): our own values are shallow, and Lua's are cut at DEEPEST_VALUE
static void push_json(lua_State *lua, const json_t *value)
{
    const char *key;
    size_t index;
    json_t *item;
    luaL_checkstack(lua, 2, "value");
    if (json_is_object(value)) {
        lua_newtable(lua);
        json_object_foreach ((json_t *)value, key, item) {
            push_json(lua, item);
            lua_setfield(lua, -2, key);
        }
    } else if (json_is_array(value)) {
        lua_newtable(lua);
        json_array_foreach (value, index, item) {
            push_json(lua, item);
            lua_rawseti(lua, -2, (int)index + 1);
        }
    } else if (json_is_string(value)) {
        lua_pushlstring(lua, json_string_value(value), json_string_length(value));
    } else if (json_is_number(value)) {
        lua_pushnumber(lua, json_number_value(value));
    } else if (json_is_boolean(value)) {
        lua_pushboolean(lua, json_is_true(value));
    } else {
        lua_pushnil(lua);
    }
}

static json_t *pop_json(lua_State *lua, int depth);

/* A table with string keys is an object; any other, the empty one too, is a list. */
static json_t *table_to_json(lua_State *lua, int depth)
{
    json_t *object = json_object();
    for (lua_pushnil(lua); lua_next(lua, -2);) {
        if (lua_type(lua, -2) == LUA_TSTRING) {
            const char *key = lua_tostring(lua, -2);
            json_object_set_new(object, key, pop_json(lua, depth + 1));
        } else {
            lua_pop(lua, 1);
        }
    }
    if (json_object_size(object))
        return object;
    json_decref(object);
    json_t *list = json_array();
    for (int i = 1, count = (int)lua_objlen(lua, -1); i <= count; i++) {
        lua_rawgeti(lua, -1, i);
        json_array_append_new(list, pop_json(lua, depth + 1));
    }
    return list;
}

static json_t *pop_json(lua_State *lua, int depth)
{
    json_t *value = json_null();
    double number = lua_type(lua, -1) == LUA_TNUMBER ? lua_tonumber(lua, -1) : NAN;
    if (lua_istable(lua, -1) && depth < DEEPEST_VALUE && lua_checkstack(lua, 3))
        value = table_to_json(lua, depth);
    else if (lua_type(lua, -1) == LUA_TSTRING)
        value = sw_json_text(lua_tostring(lua, -1));
    else if (lua_isboolean(lua, -1))
        value = json_boolean(lua_toboolean(lua, -1));
    else if (isfinite(number))
        value = sw_json_number(number);
    lua_pop(lua, 1);
    return value;
}

// NOLINTEND(misc-no-recursion)

static struct sw_error *take_error(lua_State *lua)
{
    struct sw_error *error = sw_error_new("%s", lua_isstring(lua, -1) ? lua_tostring(lua, -1) : "Lua failed");
    lua_settop(lua, 0);
    return error;
}

struct sw_error *sw_state_call(struct sw_state *state, const char *function, const json_t *argument, json_t **result)
{
    lua_State *lua = state->lua;
    lua_pushlightuserdata(lua, (void *)&host_key);
    lua_rawget(lua, LUA_REGISTRYINDEX);
    lua_getfield(lua, -1, function);
    push_json(lua, argument);
    if (lua_pcall(lua, 1, 1, 0) != 0)
        return take_error(lua);
    if (result)
        *result = pop_json(lua, 0);
    lua_settop(lua, 0);
    return NULL;
}

static void view_node(struct sw_desk *desk, int32_t number)
{
    const struct sw_cube *cube = ((struct sw_state *)desk)->cube;
    desk->node = (struct sw_node_view){0};
    if (!cube || (size_t)number >= cube->nodes.count)
        return;
    const struct sw_cube_node *node = &cube->nodes.at[number];
    const struct sw_cube_region *region = &cube->regions.at[node->region];
    desk->node = (struct sw_node_view){
        region->name,    region->file,          sw_paradigm_name(region->paradigm), sw_role_name(region->role),
        node->call_file, (int32_t)node->parent, (int32_t)region->begin_line,        (int32_t)node->call_line};
}

static int load_module(lua_State *lua)
{
    const char *text = lua_touserdata(lua, lua_upvalueindex(1));
    if (luaL_loadbuffer(lua, text, strlen(text), "=[host]") != 0)
        return lua_error(lua);
    lua_call(lua, 0, 1);
    return 1;
}

void sw_state_offer_modules(lua_State *lua)
{
#define MODULE_ROW(name) {#name, sw_lua_##name},
    static const char *const modules[][2] = {HOST_MODULES(MODULE_ROW)};
    luaL_openlibs(lua);
    lua_getglobal(lua, "package");
    lua_getfield(lua, -1, "preload");
    for (size_t i = 0; i < SW_COUNT(modules); i++) {
        lua_pushlightuserdata(lua, (void *)modules[i][1]);
        lua_pushcclosure(lua, load_module, 1);
        lua_setfield(lua, -2, modules[i][0]);
    }
    lua_pop(lua, 2);
}

/* Runs protected, with the desk as its argument. */
static int start_host(lua_State *lua)
{
    lua_pushlightuserdata(lua, (void *)&host_key);
    lua_getglobal(lua, "require");
    lua_pushstring(lua, "host");
    lua_call(lua, 1, 1);
    lua_pushstring(lua, sw_lua_declarations);
    lua_pushvalue(lua, 1);
    lua_call(lua, 2, 1);
    lua_rawset(lua, LUA_REGISTRYINDEX);
    return 0;
}

static void stop_pattern(struct sw_desk *desk, const char *path, const char *message)
{
    sw_failures_add(((struct sw_state *)desk)->failures, path, message);
}

static bool is_stopped(struct sw_desk *desk, const char *path)
{
    return sw_failures_of(((struct sw_state *)desk)->failures, path);
}

struct sw_error *sw_state_open(struct sw_state *state, const json_t *sources, json_t **metrics)
{
    state->desk.view_node = view_node;
    state->desk.stop_pattern = state->failures ? stop_pattern : NULL;
    state->desk.is_stopped = is_stopped;
    if (!(state->lua = luaL_newstate()))
        return sw_error_new("out of memory");
    sw_state_offer_modules(state->lua);
    const json_t *limits = json_object_get(sources, "limits");
    if (limits)
        state->leash = sw_leash_new(state->lua, (struct sw_lua_limits){sw_json_get_number(limits, "seconds"),
                                                                       sw_json_get_number(limits, "bytes")});
    else /* nearly all that loading makes is kept */
        lua_gc(state->lua, LUA_GCSTOP, 0);
    if (lua_cpcall(state->lua, start_host, &state->desk) != 0)
        return take_error(state->lua);
    struct sw_error *error = sw_state_call(state, "load", sources, metrics);
    lua_gc(state->lua, LUA_GCRESTART, -1);
    return error;
}

void sw_state_close(struct sw_state *state)
{
    sw_leash_free(state->leash);
    state->leash = NULL;
    if (state->lua)
        lua_close(state->lua);
    state->lua = NULL;
}
