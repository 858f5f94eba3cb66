/* A Lua state with the host's modules and the patterns in it. C calls the functions of host.lua with JSON, except
 * on the hot path, which goes through the desk. */
#ifndef SW_SCRIPT_STATE_H
#define SW_SCRIPT_STATE_H

#include <jansson.h>

#include "cube/cube.h"
#include "script/desk.h"
#include "script/leash.h"
#include "script/patterns.h"

struct sw_state {
    struct sw_desk desk; /* first, so that the desk's functions can find the state */
    struct lua_State *lua;
    const struct sw_cube *cube;
    struct sw_failures *failures; /* the patterns', for a state that runs batches */
    void *owner;
    struct sw_leash *leash; /* NULL without users' patterns */
};

/* Opens the libraries of a new Lua state, and offers the host's modules to its `require`. */
void sw_state_offer_modules(struct lua_State *lua);

/* Loads the patterns. `metrics`, if not NULL, gets what host.load() returns. Close the state even after an error. */
struct sw_error *sw_state_open(struct sw_state *state, const json_t *sources, json_t **metrics);
void sw_state_close(struct sw_state *state);

/* `argument` and `result` may be NULL. */
struct sw_error *sw_state_call(struct sw_state *state, const char *function, const json_t *argument, json_t **result);

#endif
