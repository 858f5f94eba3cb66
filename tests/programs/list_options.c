/* Preloaded, it prints the flags that a program gives to getopt_long(), a "=" after those that need a value. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

int getopt_long(int argc, char *const *argv, const char *shortopts, const struct option *longopts, int *longind)
{
    (void)argc, (void)argv, (void)longind;
    for (const char *letter = shortopts; *letter; letter++)
        if (*letter != ':' && *letter != '+')
            printf("-%c%s\n", *letter, letter[1] == ':' ? "=" : "");
    for (const struct option *option = longopts; option->name; option++)
        printf("--%s%s\n", option->name, option->has_arg == required_argument ? "=" : "");
    exit(0);
}
