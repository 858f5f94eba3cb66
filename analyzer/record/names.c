/* Saves the names of functions when the command has ended. That takes memory in proportion to the trace and reads
 * foreign binaries, so a child does it: however that ends, `record` ends as the command did. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/cli.h"
#include "launch/allowance.h"
#include "record/record.h"
#include "stallwatch/writer.h"
#include "symbols/resolve.h"

static struct sw_error *keep_if_allowed(const char *path, const char *prefix, uint64_t max_size)
{
    struct stat status;
    char claims[PATH_MAX];
    if (stat(path, &status) != 0 || !sw_allowance_path(prefix, claims))
        return NULL;
    uint64_t claimed = 0;
    int descriptor = open(claims, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
    if (descriptor >= 0) {
        sw_allowance_claim(descriptor, max_size, SW_FOR_NAMES, (uint64_t)status.st_size, &claimed);
        close(descriptor);
    }
    if (claimed >= (uint64_t)status.st_size)
        return NULL;
    unlink(path);
    return sw_error_new("--max-size leaves no room for them; keep the binaries for 'analyze'");
}

/* `source` is the trace's directory, or inside a launcher one process's file. */
static struct sw_error *save(const struct sw_destination *destination, const char *source,
                             const struct sw_names_opts *opts)
{
    struct sw_trace *trace;
    SW_AUTOFREE char *path = sw_format("%s" SW_SYMBOLS_SUFFIX, destination->shared ? source : destination->prefix);
    SW_TRY((destination->shared ? sw_trace_open_process : sw_trace_open)(source, &trace));
    struct sw_error *error = sw_symbols_save(trace, opts->symbol_path, path);
    sw_trace_close(trace);
    return error || !opts->max_size ? error : keep_if_allowed(path, destination->prefix, opts->max_size);
}

static void save_all(const struct sw_destination *destination, const sw_paths *files, const struct sw_names_opts *opts)
{
    for (size_t i = 0; i < (destination->shared ? files->count : 1); i++) {
        struct sw_error *error = save(destination, destination->shared ? files->at[i] : destination->directory, opts);
        if (error && !opts->quietly)
            sw_cli_warn("function names were not saved: %s", sw_error_message(error));
        sw_error_free(error);
    }
}

void sw_names_save(const struct sw_destination *destination, const sw_paths *files, const struct sw_names_opts *opts)
{
    pid_t child = fork();
    if (child == 0)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (child <= 0)
        save_all(destination, files, opts);
    if (child == 0)
        _exit(0);
    int status = 0;
    while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR) {
    }
    if (status)
        sw_cli_warn("function names were not saved; keep the binaries for 'analyze'");
}
