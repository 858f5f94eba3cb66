/* What `record` and the collector agree on. */
#ifndef SW_LAUNCH_SETTINGS_H
#define SW_LAUNCH_SETTINGS_H

/* All variables that begin so are taken to the other hosts. */
#define SW_ENV_PREFIX "STALLWATCH_"

/* An absolute path that begins the name of each file the collector makes. Unset, nothing is recorded. */
#define SW_ENV_OUTPUT "STALLWATCH_OUTPUT"
/* Set by the collector inside a launcher, whose ranks inherit it. */
#define SW_ENV_LAUNCH "STALLWATCH_LAUNCH"
/* "monotonic" keeps the collector off the processor's counter. */
#define SW_ENV_CLOCK "STALLWATCH_CLOCK"
/* "1" compares every hit of the stack cache with a full unwind. */
#define SW_ENV_CHECK_STACKS "STALLWATCH_CHECK_STACKS"

/* `record` sets or removes each of the following, as its options say. */
/* Samples a second, 0 for none. Unset, the default rate. */
#define SW_ENV_SAMPLE "STALLWATCH_SAMPLE"
/* When the recording ends, in nanoseconds from 1970. Unset, with the process. */
#define SW_ENV_UNTIL "STALLWATCH_UNTIL"
/* The most bytes that all files of the launch may have together. Unset, any number. */
#define SW_ENV_MAX_SIZE "STALLWATCH_MAX_SIZE"
/* Nanoseconds between a process's writes. Unset, a second. */
#define SW_ENV_FLUSH_INTERVAL "STALLWATCH_FLUSH_INTERVAL"
/* Names of counters, with commas between. */
#define SW_ENV_COUNTERS "STALLWATCH_COUNTERS"
/* The patterns of --functions, with semicolons between; empty if it had none. Unset, no function is traced. */
#define SW_ENV_FUNCTIONS "STALLWATCH_FUNCTIONS"
/* How many traced functions may be open at once on a thread. */
#define SW_ENV_FUNCTION_DEPTH "STALLWATCH_FUNCTION_DEPTH"
/* Set, short and frequent functions stay traced. */
#define SW_ENV_NO_THROTTLE "STALLWATCH_NO_THROTTLE"

/* A note tells `record` what a trace cannot. It is a symbolic link whose target is the text, because a short
 * one can still be made on a full disk. */
#define SW_NOTE_SUFFIX ".note"
/* What a note begins with if the process records no more. */
#define SW_STOP_NOTE "Recording stopped"
/* By a claim, the processes of a launch share out something: the bytes of --max-size, or the printing of a note. */
#define SW_CLAIM_SUFFIX ".claim"

#endif
