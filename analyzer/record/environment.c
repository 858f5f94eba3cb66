/* The environment that makes a command, and all that it starts, record. */
#include <errno.h>
#include <unistd.h>

#include "launch/settings.h"
#include "record/record.h"

static void append(const char *name, const char *separator, const char *item)
{
    const char *old = getenv(name);
    SW_AUTOFREE char *value = old && *old ? sw_format("%s%s%s", old, separator, item) : sw_strdup(item);
    setenv(name, value, 1);
}

/* Last in the list: the user's own preloads see each call first, as they do without us. */
static struct sw_error *preload(const char *libraries, const char *name)
{
    SW_AUTOFREE char *path = sw_format("%s/%s", libraries, name);
    if (access(path, R_OK) != 0)
        return sw_error_new("%s: %s; 'make collector' builds it", path, strerror(errno));
    if (strpbrk(path, " :"))
        return sw_error_new("%s: LD_PRELOAD cannot hold a path with a space or a colon; install elsewhere", path);
    append("LD_PRELOAD", ":", path);
    return NULL;
}

struct sw_error *sw_environment_preload(const char *libraries, bool io)
{
    SW_TRY(preload(libraries, "collector.so"));
    if (io)
        SW_TRY(preload(libraries, "io.so"));
    /* A program built with AddressSanitizer refuses to start after any preloaded library. */
    append("ASAN_OPTIONS", ":", "verify_asan_link_order=0");
    return NULL;
}

void sw_environment_direct(const char *prefix)
{
    static const char *const travelling[] = {"LD_PRELOAD", SW_ENV_OUTPUT, SW_ENV_CLOCK, SW_ENV_CHECK_STACKS};
    setenv(SW_ENV_OUTPUT, prefix, 1);
    /* Hydra and srun take the whole environment along, Open MPI only what it is told to. Its public list rules out
     * the user's own -x options, so unless that list is in use, this is the one that its --tune files fill. */
    const char *list =
        getenv("OMPI_MCA_mca_base_env_list") ? "OMPI_MCA_mca_base_env_list" : "OMPI_MCA_mca_base_env_list_internal";
    const char *separator = getenv("OMPI_MCA_mca_base_env_list_delimiter");
    for (size_t i = 0; i < SW_COUNT(travelling); i++)
        if (getenv(travelling[i]))
            append(list, separator ? separator : ";", travelling[i]);
}
