/* Reads `optarg` for the kinds of options that several commands have, so that all take the same words. */
#ifndef SW_CLI_OPTIONS_H
#define SW_CLI_OPTIONS_H

#include <getopt.h>

#include "util/base.h"

struct sw_server_opts;

/* The words of enum sw_format. */
#define SW_REPORT_FORMATS "text|json|markdown"

/* Gives the number, from 0, of the word among `choices`, which have '|' between them. Letter case does not matter. */
struct sw_error *sw_option_choice(const char *command, const char *option, const char *choices, unsigned *index);
/* A whole number from `least`. One too large for its type becomes the largest. */
struct sw_error *sw_option_count(const char *command, const char *option, uint64_t least, uint64_t *count);
/* Puts the option's name before the error of its value, which it takes over. Accepts NULL. */
struct sw_error *sw_option_blame(const char *option, struct sw_error *cause);

enum { SW_OPTION_PORT = 768, SW_OPTION_LISTEN };

// clang-format off
#define SW_SERVER_OPTIONS                                                                                              \
    {"port", required_argument, NULL, SW_OPTION_PORT}, {"listen", required_argument, NULL, SW_OPTION_LISTEN}
// clang-format on

#define SW_SERVER_HELP                                                                                                 \
    "      --port N               of the server; by default any free one\n"                                            \
    "      --listen ADDRESS       by default 127.0.0.1\n"

/* Takes one of those two from getopt_long(); any other option is a bad one. */
struct sw_error *sw_server_option(int option, char **argv, struct sw_server_opts *server);

#endif
