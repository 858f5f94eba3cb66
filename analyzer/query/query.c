/* The browser's functions for Lua. They give plain tables; objects.lua makes the script's objects of them. */
#include "query/query.h"

#include <lauxlib.h>

#include "script/state.h"

__asm__(".pushsection .rodata\nsw_query_objects: .incbin \"analyzer/query/objects.lua\"\n.byte 0\n.popsection");
extern const char sw_query_objects[] __attribute__((visibility("hidden")));

#define SEARCH "search"

struct run {
    struct sw_browser *browser;
    const struct sw_query *query;
};

static struct sw_browser *browser_of(lua_State *lua) { return lua_touserdata(lua, lua_upvalueindex(1)); }

static int64_t whole_at(lua_State *lua, int index)
{
    double number = luaL_checknumber(lua, index);
    return number >= 0x1p62 ? INT64_MAX / 2 : number >= 0 ? (int64_t)number : -1;
}

static struct sw_ref ref_at(lua_State *lua, int index)
{
    return (struct sw_ref){(uint64_t)whole_at(lua, index), (uint64_t)whole_at(lua, index + 1)};
}

/* These set a field of the table on top, and leave out a negative number or a NULL. */
static void set_number(lua_State *lua, const char *key, double number)
{
    if (number >= 0) {
        lua_pushnumber(lua, number);
        lua_setfield(lua, -2, key);
    }
}

static void set_text(lua_State *lua, const char *key, const char *text)
{
    lua_pushstring(lua, text);
    lua_setfield(lua, -2, key);
}

#define SET_NUMBER(record, field) set_number(lua, #field, (double)(record)->field)

static void push_record(lua_State *lua, const struct sw_record *event)
{
    lua_createtable(lua, 0, 16);
    SET_NUMBER(&event->ref, location);
    SET_NUMBER(&event->ref, position);
    SET_NUMBER(event, time_ns);
    SET_NUMBER(event, enter_ns);
    SET_NUMBER(event, leave_ns);
    SET_NUMBER(event, rank);
    SET_NUMBER(event, thread);
    SET_NUMBER(event, peer);
    SET_NUMBER(event, tag);
    SET_NUMBER(event, comm);
    SET_NUMBER(event, aux);
    SET_NUMBER(event, request);
    SET_NUMBER(event, frame);
    set_number(lua, "size", event->kind == SW_MARK ? 0 : (double)event->size);
    set_text(lua, "kind", event->kind ? sw_kind_name(event->kind) : "unknown");
    set_text(lua, "op", sw_op_name(event->kind, event->op));
    set_text(lua, "label", event->label);
    double value = (double)event->size;
    if (event->kind == SW_MARK)
        memcpy(&value, &event->size, sizeof value);
    if (event->kind == SW_MARK || event->kind == SW_COUNTER) {
        lua_pushnumber(lua, value == value ? value : __builtin_nan("")); /* LuaJIT keeps its objects in other NaNs */
        lua_setfield(lua, -2, "value");
    }
}

static void push_event(lua_State *lua, struct sw_ref ref)
{
    struct sw_record event;
    if (sw_browser_event(browser_of(lua), ref, &event))
        push_record(lua, &event);
    else
        lua_pushnil(lua);
}

static void push_message(lua_State *lua, const struct sw_transit *message)
{
    lua_createtable(lua, 0, 9);
    SET_NUMBER(message, sender);
    SET_NUMBER(message, receiver);
    SET_NUMBER(message, size);
    SET_NUMBER(message, start_ns);
    SET_NUMBER(message, end_ns);
    SET_NUMBER(message, tag);
    SET_NUMBER(message, comm);
    SET_NUMBER(&message->send, location);
    SET_NUMBER(&message->send, position);
}

/* (location) -> table or nothing */
static int get_location(lua_State *lua)
{
    struct sw_location_info info;
    if (!sw_browser_location(browser_of(lua), (uint64_t)whole_at(lua, 1), &info))
        return 0;
    lua_newtable(lua);
    set_number(lua, "location", lua_tonumber(lua, 1));
    SET_NUMBER(&info, rank);
    SET_NUMBER(&info, thread);
    SET_NUMBER(&info, event_count);
    SET_NUMBER(&info, first_ns);
    SET_NUMBER(&info, last_ns);
    set_text(lua, "host", info.host);
    set_text(lua, "name", info.name);
    return 1;
}

/* (frame) -> table and its caller's number, or nothing */
static int get_frame(lua_State *lua)
{
    struct sw_stack_frame frame;
    if (!sw_browser_frame(browser_of(lua), (uint32_t)whole_at(lua, 1), &frame))
        return 0;
    lua_newtable(lua);
    set_text(lua, "name", frame.name);
    set_text(lua, "file", frame.file);
    set_text(lua, "paradigm", sw_paradigm_name(frame.paradigm));
    set_text(lua, "role", sw_role_name(frame.role));
    SET_NUMBER(&frame, line);
    lua_pushnumber(lua, frame.caller);
    return 2;
}

/* (location, position) -> table or nil */
static int get_event(lua_State *lua)
{
    push_event(lua, ref_at(lua, 1));
    return 1;
}

/* (location, time) -> position */
static int seek(lua_State *lua)
{
    lua_pushnumber(lua, (double)sw_browser_seek(browser_of(lua), (uint64_t)whole_at(lua, 1), whole_at(lua, 2)));
    return 1;
}

/* (location, position, link) -> table or nil, and whether it is unknown */
static int follow(lua_State *lua)
{
    struct sw_ref found = {UINT64_MAX};
    enum sw_answer answer = sw_browser_follow(browser_of(lua), ref_at(lua, 1), (enum sw_link)whole_at(lua, 3), &found);
    push_event(lua, answer == SW_LINKED ? found : (struct sw_ref){UINT64_MAX});
    lua_pushboolean(lua, answer == SW_UNKNOWN);
    return 2;
}

/* (location, position) -> list, and whether it is complete */
static int get_members(lua_State *lua)
{
    const struct sw_ref *members;
    bool complete;
    size_t count = sw_browser_members(browser_of(lua), ref_at(lua, 1), &members, &complete);
    lua_newtable(lua);
    for (size_t i = 0; i < count; i++) {
        push_event(lua, members[i]);
        lua_rawseti(lua, -2, (int)i + 1);
    }
    lua_pushboolean(lua, complete);
    return 2;
}

/* (time) -> list */
static int get_pending(lua_State *lua)
{
    const struct sw_transit *messages;
    size_t count = sw_browser_pending(browser_of(lua), whole_at(lua, 1), &messages);
    lua_newtable(lua);
    for (size_t i = 0; i < count; i++) {
        push_message(lua, &messages[i]);
        lua_rawseti(lua, -2, (int)i + 1);
    }
    return 1;
}

/* () -> search */
static int new_search(lua_State *lua)
{
    struct sw_search **search = lua_newuserdata(lua, sizeof *search);
    *search = sw_search_new(browser_of(lua));
    luaL_getmetatable(lua, SEARCH);
    lua_setmetatable(lua, -2);
    return 1;
}

static struct sw_search **search_at(lua_State *lua) { return luaL_checkudata(lua, 1, SEARCH); }

static int free_search(lua_State *lua)
{
    sw_search_free(*search_at(lua));
    *search_at(lua) = NULL;
    return 0;
}

/* (search, key, value) -> what is wrong, or nil */
static int where(lua_State *lua)
{
    struct sw_error *error = sw_search_where(*search_at(lua), luaL_checkstring(lua, 2), luaL_checkstring(lua, 3));
    lua_pushstring(lua, error ? sw_error_message(error) : NULL);
    sw_error_free(error);
    return 1;
}

/* (search, whether for messages) -> table or nothing */
static int next_result(lua_State *lua)
{
    struct sw_search *search = *search_at(lua);
    struct sw_record event;
    struct sw_transit message;
    bool messages = lua_toboolean(lua, 2);
    if (!search || !(messages ? sw_search_messages(search, &message, 1) : sw_search_events(search, &event, 1)))
        return free_search(lua);
    messages ? push_message(lua, &message) : push_record(lua, &event);
    return 1;
}

/* Runs protected. objects.lua takes the functions, and the script: its path, text, trust and arguments. */
static int start(lua_State *lua)
{
    static const luaL_Reg functions[] = {{"location", get_location},
                                         {"frame", get_frame},
                                         {"event", get_event},
                                         {"seek", seek},
                                         {"follow", follow},
                                         {"members", get_members},
                                         {"pending", get_pending},
                                         {"search", new_search},
                                         {"where", where},
                                         {"next", next_result},
                                         {0}};
    const struct run *run = lua_touserdata(lua, 1);
    luaL_newmetatable(lua, SEARCH);
    lua_pushcfunction(lua, free_search);
    lua_setfield(lua, -2, "__gc");

    if (luaL_loadbuffer(lua, sw_query_objects, strlen(sw_query_objects), "=[host]") != 0)
        return lua_error(lua);
    lua_newtable(lua);
    lua_pushlightuserdata(lua, run->browser);
    luaL_setfuncs(lua, functions, 1);
    lua_pushstring(lua, run->query->path);
    lua_pushlstring(lua, run->query->text, run->query->size);
    lua_pushboolean(lua, sw_lua_is_trusted(run->query->path));
    lua_newtable(lua);
    for (int i = 0; run->query->arguments[i]; i++) {
        lua_pushstring(lua, run->query->arguments[i]);
        lua_rawseti(lua, -2, i + 1);
    }
    lua_call(lua, 5, 0);
    return 0;
}

struct sw_error *sw_query_run(struct sw_browser *browser, const struct sw_query *query)
{
    struct sw_lua_limits limits;
    SW_TRY(sw_lua_limits_read(&limits));
    lua_State *lua = luaL_newstate();
    if (!lua)
        return sw_error_new("out of memory");
    sw_state_offer_modules(lua);
    struct sw_leash *leash = sw_leash_new(lua, limits);
    struct sw_error *error = NULL;
    if (lua_cpcall(lua, start, &(struct run){browser, query}) != 0)
        error = sw_error_new("%s", lua_isstring(lua, -1) ? lua_tostring(lua, -1) : "Lua failed");
    sw_leash_free(leash);
    lua_close(lua);
    return error;
}
