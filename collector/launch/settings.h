/* What `record` and the collector agree on. */
#ifndef SW_LAUNCH_SETTINGS_H
#define SW_LAUNCH_SETTINGS_H

/* An absolute path that begins the name of each file the collector makes. Unset, nothing is recorded. */
#define SW_ENV_OUTPUT "STALLWATCH_OUTPUT"
/* Set by the collector inside a launcher, whose ranks inherit it. */
#define SW_ENV_LAUNCH "STALLWATCH_LAUNCH"
/* "monotonic" keeps the collector off the processor's counter. */
#define SW_ENV_CLOCK "STALLWATCH_CLOCK"
/* "1" compares every hit of the stack cache with a full unwind. */
#define SW_ENV_CHECK_STACKS "STALLWATCH_CHECK_STACKS"

/* A note tells `record` what a trace cannot. It is a symbolic link whose target is the text, because a short
 * one can still be made on a full disk. */
#define SW_NOTE_SUFFIX ".note"

#endif
