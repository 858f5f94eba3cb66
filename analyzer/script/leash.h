/* What holds a user's Lua from outside: a ceiling on the state's heap, and a watchdog for the time inside one library
 * call, where guard.lua cannot count. Nothing can interrupt such a call safely, so the watchdog ends the program. */
#ifndef SW_SCRIPT_LEASH_H
#define SW_SCRIPT_LEASH_H

#include "util/base.h"

struct lua_State;
struct sw_leash;

struct sw_lua_limits {
    double seconds, bytes;
};

/* Both are from the environment. */
struct sw_error *sw_lua_limits_read(struct sw_lua_limits *limits);
bool sw_lua_is_trusted(const char *path);

/* Gives a state with its libraries the module "leash". Free the leash before the state is closed. */
struct sw_leash *sw_leash_new(struct lua_State *lua, struct sw_lua_limits limits);
void sw_leash_free(struct sw_leash *leash);

#endif
