#include "script/leash.h"

#include <lauxlib.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "cube/text.h"

enum { USUAL_SECONDS = 3, USUAL_MEGABYTES = 512, LOOK_EVERY_NS = 100000000, BAD_INPUT = 2 };

struct sw_leash {
    lua_State *lua;
    lua_Alloc allocate; /* Lua's own, while ours counts in front of it */
    void *allocator_context;
    size_t heap_bytes;
    double most_heap_bytes; /* 0 for no limit */

    pthread_t watchdog;
    bool has_watchdog;
    pthread_mutex_t mutex; /* for all that follows */
    pthread_cond_t ended;
    bool is_ending;
    struct stretch {
        uint64_t number;
        const char *path; /* NULL while no user's code runs */
        double seconds;
        clockid_t clock; /* of the thread that runs it */
    } stretch;
};

static struct sw_error *read_limit(const char *name, double *limit)
{
    const char *text = getenv(name), *end;
    if (!text || !*text)
        return NULL;
    *limit = sw_cube_parse_number(text, &end);
    return *end || !(*limit > 0 && *limit < 1e9) ? sw_error_new("%s needs a number above 0, not '%s'", name, text)
                                                 : NULL;
}

struct sw_error *sw_lua_limits_read(struct sw_lua_limits *limits)
{
    double seconds = USUAL_SECONDS, megabytes = USUAL_MEGABYTES;
    SW_TRY(read_limit("STALLWATCH_LUA_SECONDS", &seconds));
    SW_TRY(read_limit("STALLWATCH_LUA_MEGABYTES", &megabytes));
    *limits = (struct sw_lua_limits){seconds, megabytes * 1e6};
    return NULL;
}

bool sw_lua_is_trusted(const char *path)
{
    struct stat file, named;
    SW_AUTOFREE char *list = sw_strdup(getenv("STALLWATCH_LUA_TRUSTED") ?: "");
    if (stat(path, &file) != 0)
        return false;
    for (char *rest = list; rest;)
        if (stat(strsep(&rest, ":"), &named) == 0 && named.st_dev == file.st_dev && named.st_ino == file.st_ino)
            return true;
    return false;
}

static void *allocate_within_limit(void *context, void *memory, size_t old_size, size_t size)
{
    struct sw_leash *leash = context;
    size_t total = leash->heap_bytes + size - old_size;
    if (leash->most_heap_bytes > 0 && size > old_size && (double)total > leash->most_heap_bytes)
        return NULL;
    void *moved = leash->allocate(leash->allocator_context, memory, old_size, size);
    if (moved || !size)
        leash->heap_bytes = total;
    return moved;
}

static double seconds_on(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static char *_Atomic last_words;

/* After the exit handlers, which remove unfinished files and give the terminal back, and before the libraries take
 * themselves down under threads that still run. */
__attribute__((destructor)) static void say_last_words(void)
{
    if (last_words) {
        fflush(stdout);
        fputs(last_words, stderr);
        _exit(BAD_INPUT);
    }
}

static void give_up(const struct stretch *stretch, double seconds)
{
    SW_AUTOFREE char *path = sw_cube_escape(stretch->path);
    char *none = NULL, *words = sw_format("stallwatch: %s: stopped after %g s, since it seems stuck in a library call, "
                                          "such as a string pattern that backtracks; STALLWATCH_LUA_SECONDS sets the "
                                          "limit\n",
                                          path, seconds);
    if (atomic_compare_exchange_strong(&last_words, &none, words))
        exit(BAD_INPUT);
    free(words);
}

/* It leaves guard.lua ample time to stop the code first, which names the line and lets the program go on. */
static void *watch(void *context)
{
    struct sw_leash *leash = context;
    const struct stretch *stretch = &leash->stretch;
    uint64_t seen = 0;
    double since_s = 0;
    pthread_mutex_lock(&leash->mutex);
    while (!leash->is_ending) {
        double allowed_s = 2 * stretch->seconds + 1;
        if (stretch->path && stretch->number != seen) {
            seen = stretch->number;
            since_s = seconds_on(stretch->clock);
        } else if (stretch->path && seconds_on(stretch->clock) - since_s > allowed_s) {
            give_up(stretch, allowed_s);
        }
        struct timespec next;
        clock_gettime(CLOCK_REALTIME, &next);
        next.tv_sec += (next.tv_nsec + LOOK_EVERY_NS) / 1000000000;
        next.tv_nsec = (next.tv_nsec + LOOK_EVERY_NS) % 1000000000;
        pthread_cond_timedwait(&leash->ended, &leash->mutex, &next);
    }
    pthread_mutex_unlock(&leash->mutex);
    return NULL;
}

/* (path, seconds, bytes of heap), or () when the user's code has ended. The path must last that long. */
static int hold(lua_State *lua)
{
    struct sw_leash *leash = lua_touserdata(lua, lua_upvalueindex(1));
    struct stretch stretch = {.path = lua_tostring(lua, 1), .seconds = lua_tonumber(lua, 2)};
    pthread_getcpuclockid(pthread_self(), &stretch.clock);
    leash->most_heap_bytes = lua_tonumber(lua, 3);
    pthread_mutex_lock(&leash->mutex);
    stretch.number = leash->stretch.number + 1;
    leash->stretch = stretch;
    pthread_mutex_unlock(&leash->mutex);
    return 0;
}

/* () -> seconds */
static int cpu_seconds(lua_State *lua)
{
    lua_pushnumber(lua, seconds_on(CLOCK_THREAD_CPUTIME_ID));
    return 1;
}

static void offer_module(struct sw_leash *leash, struct sw_lua_limits limits)
{
    static const luaL_Reg functions[] = {{"hold", hold}, {"cpu_seconds", cpu_seconds}, {0}};
    lua_State *lua = leash->lua;
    lua_getfield(lua, LUA_REGISTRYINDEX, "_LOADED");
    lua_newtable(lua);
    lua_pushlightuserdata(lua, leash);
    luaL_setfuncs(lua, functions, 1);
    lua_pushnumber(lua, limits.seconds);
    lua_setfield(lua, -2, "seconds");
    lua_pushnumber(lua, limits.bytes);
    lua_setfield(lua, -2, "bytes");
    lua_setfield(lua, -2, "leash");
    lua_pop(lua, 1);
}

struct sw_leash *sw_leash_new(lua_State *lua, struct sw_lua_limits limits)
{
    struct sw_leash *leash = SW_NEW(struct sw_leash);
    *leash = (struct sw_leash){lua, .mutex = PTHREAD_MUTEX_INITIALIZER, .ended = PTHREAD_COND_INITIALIZER};
    offer_module(leash, limits);
    leash->allocate = lua_getallocf(lua, &leash->allocator_context);
    leash->heap_bytes = (size_t)lua_gc(lua, LUA_GCCOUNT, 0) * 1024 + (size_t)lua_gc(lua, LUA_GCCOUNTB, 0);
    lua_setallocf(lua, allocate_within_limit, leash);

    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    leash->has_watchdog = pthread_create(&leash->watchdog, NULL, watch, leash) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return leash;
}

void sw_leash_free(struct sw_leash *leash)
{
    if (!leash)
        return;
    pthread_mutex_lock(&leash->mutex);
    leash->is_ending = true;
    pthread_cond_signal(&leash->ended);
    pthread_mutex_unlock(&leash->mutex);
    if (leash->has_watchdog)
        pthread_join(leash->watchdog, NULL);
    /* LuaJIT gives its memory back only if it finds its own allocator. */
    lua_setallocf(leash->lua, leash->allocate, leash->allocator_context);
    free(leash);
}
