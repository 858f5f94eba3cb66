/* The parts of `record`. They need only tracefmt, so that a machine without the analyzer's libraries can record. */
#ifndef SW_RECORD_RECORD_H
#define SW_RECORD_RECORD_H

#include <sys/types.h>
#include <time.h>

#include "util/base.h"

/* Where one `record` puts its files. Inside a launcher there is one for each rank, all in the same directory. */
struct sw_destination {
    char *directory; /* as the user knows it */
    char *prefix;    /* the absolute path that the names of our processes' files begin with */
    bool shared;     /* with the other ranks' `record` */
    bool created;    /* by us */
};

typedef SW_VEC(char *) sw_paths;
void sw_paths_release(sw_paths *paths);

/* directory.c. `directory` may be NULL for the first unused default name. The caller releases `out` either way. */
struct sw_error *sw_destination_prepare(const char *directory, bool force, struct sw_destination *out);
/* Our processes' files with that suffix. */
sw_paths sw_destination_files(const struct sw_destination *destination, const char *suffix);
/* The same for all processes of the launch. */
sw_paths sw_destination_all_files(const struct sw_destination *destination, const char *suffix);
/* Also removes the directory, if it is ours alone and has stayed empty. */
void sw_destination_release(struct sw_destination *destination);

/* environment.c */
/* Puts the collector, which is in the folder `libraries`, into this process's LD_PRELOAD. */
struct sw_error *sw_environment_preload(const char *libraries, bool io, bool functions);
/* Sets a variable, or removes it if the value is NULL, so that none is inherited. */
void sw_environment_set(const char *name, const char *value);
/* The same for the text of an option that takes a whole number. */
struct sw_error *sw_environment_set_number(const char *name, const char *option, const char *text, unsigned long least,
                                           unsigned long most);

/* sampling.c. Checks the texts of --sample and --counters, each NULL if not given, and sets their variables. */
struct sw_error *sw_sampling_export(const char *rate, const char *counters);

/* functions.c */
struct sw_function_options {
    char *patterns; /* NULL without --functions; the caller frees it */
    const char *depth;
    bool no_throttle;
};
/* One --functions, whose pattern may be NULL. */
void sw_functions_add(struct sw_function_options *options, const char *pattern);
/* Checks the options and sets their variables. */
struct sw_error *sw_functions_export(const struct sw_function_options *options);

/* limits.c */
typedef SW_VEC(pid_t) sw_pid_list;
/* One --pid. */
struct sw_error *sw_pids_add(const char *list, sw_pid_list *pids);
struct sw_error *sw_duration_parse(const char *text, uint64_t *duration_ns);
struct sw_error *sw_flush_interval_parse(const char *text, uint64_t *interval_ns);
struct sw_error *sw_max_size_parse(const char *text, uint64_t *bytes);
/* Tells the collector. Each is 0 if it was not given. The duration counts from now. */
void sw_limits_export(uint64_t duration_ns, uint64_t max_size, uint64_t flush_interval_ns);
uint64_t sw_clock_read_ns(clockid_t clock);

/* openmpi.c. Makes Open MPI take the collector's variables to other hosts, through the environment or the command.
 * Returns the words to run, with a NULL at the end. */
sw_paths sw_openmpi_export(char **command);

/* names.c */
struct sw_names_opts {
    const char *symbol_path;
    uint64_t max_size;
    bool quietly;
};
/* Saves the names of the functions in our processes' files. A failure is only a warning: the events are safe, and
 * `analyze` looks up what is missing. */
void sw_names_save(const struct sw_destination *destination, const sw_paths *files, const struct sw_names_opts *opts);

/* child.c */
struct sw_lookout;
/* The file that would run as this command, or NULL with errno set. The caller frees it. */
char *sw_command_find(const char *name);
/* Runs the command, passing signals on to it, and gives its status as waitpid() does. If `patience_ns` is not 0 and the
 * command lasts longer, it is left running: then `left` is its process, and otherwise 0. `lookout` may be NULL. */
struct sw_error *sw_command_run(char **command, uint64_t patience_ns, struct sw_lookout *lookout, int *status,
                                pid_t *left);
/* Goes on waiting for a command that was left running. */
void sw_command_await(pid_t child, int *status);
/* The exit status to end with. If the command died of a signal, so does this process. */
int sw_command_mirror(int status);

/* diagnosis.c. The likely reason why the command left no trace. The caller frees it. */
char *sw_diagnose_silence(const struct sw_destination *destination, char **command);

#endif
