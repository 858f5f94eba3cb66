/* Picks the command. */
#include <stdio.h>

#include "cli/cli.h"

static const struct command {
    const char *name, *summary;
    int (*run)(int argc, char **argv);
} commands[] = {
#define SW_COMMAND(name, summary) {#name, summary, sw_cmd_##name},
#include "cli/commands.def"
    {0},
};

static void print_help(FILE *to)
{
    fputs("Usage: stallwatch COMMAND [OPTION]...\n"
          "Finds where a parallel program loses time, and why.\n\nCommands:\n",
          to);
    for (const struct command *command = commands; command->name; command++)
        fprintf(to, "  %-10s%s\n", command->name, command->summary);
    fputs("\n'stallwatch COMMAND --help' describes a command; 'stallwatch --version' prints the version.\n", to);
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return SW_EXIT_BAD_INPUT;
    }
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0) {
        print_help(stdout);
        return sw_cli_finish(NULL);
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts("stallwatch " SW_VERSION);
        return sw_cli_finish(NULL);
    }
    for (const struct command *command = commands; command->name; command++)
        if (strcmp(argv[1], command->name) == 0)
            return command->run(argc - 1, argv + 1);
    return sw_cli_finish(sw_error_new("unknown command '%s'; see 'stallwatch --help'", argv[1]));
}
