#include "launch.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "settings.h"

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value ? value : "";
}

static unsigned first_number(const char *const *names)
{
    unsigned number = 0;
    for (; *names && !number; names++)
        number = (unsigned)strtoul(variable(*names), NULL, 10);
    return number;
}

unsigned sw_launch_size(void)
{
    return first_number((const char *[]){"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS", NULL});
}

unsigned sw_launch_local_size(void)
{
    return first_number(
        (const char *[]){"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "SLURM_STEP_TASKS_PER_NODE", NULL});
}

bool sw_launch_is_first(void)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_RANK", "PMI_RANK",       "PMIX_RANK",
                                        "PALS_RANKID",          "FLUX_TASK_RANK", "SLURM_PROCID"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (getenv(names[i]))
            return strcmp(variable(names[i]), "0") == 0;
    return false;
}

size_t sw_launch_stem(const char *prefix)
{
    const char *name = basename(prefix);
    return (size_t)(name - prefix) + strcspn(name, "-");
}

bool sw_launch_is_launcher(const char *name)
{
    static const char *const names[] = {
        "sh",      "bash",    "dash",    "zsh",     "ksh",        "csh",     "tcsh",      "fish",    "busybox",
        "env",     "time",    "timeout", "nice",    "nohup",      "setsid",  "stdbuf",    "xargs",   "make",
        "taskset", "numactl", "chrt",    "unshare", "nsenter",    "setpriv", "setarch",   "prlimit", "bwrap",
        "ssh",     "rsh",     "srun",    "salloc",  "slurmstepd", "aprun",   "jsrun",     "palsd",   "flux",
        "prte",    "prun",    "prted",   "prterun", "orted",      "orterun", "pmi_proxy", "shmemrun"};
    static const char *const beginnings[] = {"mpirun", "mpiexec",    "hydra_",    "oshrun",
                                             "flux-",  "hwloc-bind", "stallwatch"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    for (size_t i = 0; i < sizeof beginnings / sizeof *beginnings; i++)
        if (strncmp(name, beginnings[i], strlen(beginnings[i])) == 0)
            return true;
    return false;
}

size_t sw_launch_arguments(int pid, char *text, size_t size)
{
    char path[32] = "/proc/self/cmdline";
    if (pid)
        snprintf(path, sizeof path, "/proc/%d/cmdline", pid);
    long descriptor = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    long length = descriptor < 0 ? 0 : syscall(SYS_read, descriptor, text, size - 1);
    if (descriptor >= 0)
        syscall(SYS_close, descriptor);
    length = length < 0 ? 0 : length;
    text[length] = '\0';
    return (size_t)length;
}

static const char *option_value(const char *arguments, size_t length, const char *option)
{
    for (size_t at = 0; at < length; at += strlen(arguments + at) + 1)
        if (strcmp(arguments + at, option) == 0 && at + strlen(option) < length)
            return arguments + at + strlen(option) + 1;
    return "";
}

/* Hydra puts no job id in the environment. Its proxy, at the other end of the PMI socket, has the address of
 * mpiexec and the number of the world among its arguments. */
static bool hydra_id(char *id)
{
    const char *launch = variable(SW_ENV_LAUNCH);
    if (*launch && !first_number((const char *[]){"PMI_SPAWNED", NULL}))
        return snprintf(id, SW_LAUNCH_ID_SIZE, "hydra %s", launch) > 0;
    struct ucred proxy = {0};
    socklen_t size = sizeof proxy;
    int socket = (int)first_number((const char *[]){"PMI_FD", NULL});
    if (!socket || getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &proxy, &size) != 0)
        proxy.pid = getppid();
    char arguments[2048];
    size_t length = sw_launch_arguments(proxy.pid, arguments, sizeof arguments);
    const char *address = option_value(arguments, length, "--control-port");
    if (!*address)
        address = option_value(arguments, length, "--upstream-port");
    snprintf(id, SW_LAUNCH_ID_SIZE, "hydra %.100s %.200s %.20s", launch, address,
             option_value(arguments, length, "--pgid"));
    return *address;
}

bool sw_launch_id(char id[SW_LAUNCH_ID_SIZE])
{
    /* Launchers that run inside another's job come first. Open MPI's namespace has only 16 bits that vary, so
     * its random key goes with it. */
    static const char *const names[][2] = {
        {"PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports"},
        {"OMPI_MCA_ess_base_jobid", "OMPI_MCA_orte_precondition_transports"},
        {"PALS_APID", "PALS_APID"},
        {"FLUX_JOB_ID", "FLUX_KVS_NAMESPACE"},
        {"SLURM_STEP_ID", "SLURM_JOB_ID"},
    };
    if (getenv("MPI_LOCALNRANKS") && hydra_id(id))
        return true;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (getenv(names[i][0]))
            return snprintf(id, SW_LAUNCH_ID_SIZE, "%s %s", variable(names[i][1]), variable(names[i][0])) > 0;
    return false;
}
