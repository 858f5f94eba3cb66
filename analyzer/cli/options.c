#include "cli/options.h"

#include <inttypes.h>
#include <strings.h>

#include "cli/cli.h"
#include "report/words.h"
#include "serve/serve.h"

struct sw_error *sw_option_choice(const char *command, const char *option, const char *choices, unsigned *index)
{
    SW_AUTOFREE char *words = sw_strdup(choices), *listed = sw_strdup("");
    char *rest = words;
    for (unsigned i = 0; rest; i++) {
        const char *word = strsep(&rest, "|");
        if (strcasecmp(optarg, word) == 0) {
            *index = i;
            return NULL;
        }
        sw_words_append(&listed, "%s%s", i == 0 ? "" : rest ? ", " : " or ", word);
    }
    return sw_cli_usage(command, "%s is %s, not '%s'", option, listed, optarg);
}

static bool parse_count(uint64_t *count)
{
    *count = strtoull(optarg, NULL, 10);
    return *optarg && !optarg[strspn(optarg, "0123456789")];
}

struct sw_error *sw_option_count(const char *command, const char *option, uint64_t least, uint64_t *count)
{
    return parse_count(count) && *count >= least
               ? NULL
               : sw_cli_usage(command, "%s needs a number from %" PRIu64 ", not '%s'", option, least, optarg);
}

struct sw_error *sw_option_blame(const char *option, struct sw_error *cause)
{
    struct sw_error *error = cause ? sw_error_new("%s: %s", option, sw_error_message(cause)) : NULL;
    sw_error_free(cause);
    return error;
}

struct sw_error *sw_server_option(int option, char **argv, struct sw_server_opts *server)
{
    uint64_t port;
    if (option == SW_OPTION_LISTEN)
        server->address = optarg;
    else if (option != SW_OPTION_PORT)
        return sw_cli_bad_option(option, argv);
    else if (parse_count(&port) && port <= UINT16_MAX)
        server->port = (uint16_t)port;
    else
        return sw_cli_usage(argv[0], "--port needs a number up to 65535, not '%s'", optarg);
    return NULL;
}
