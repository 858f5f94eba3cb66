#include <dirent.h>
#include <fcntl.h>
#include <getopt.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/scratch.h"
#include "fuzz.h"

bool fuzz_takes_all_steps;
static uint64_t dice;

void fuzz_require(bool holds, const char *claim)
{
    if (holds)
        return;
    dprintf(STDERR_FILENO, "It is not true that %s.\n", claim);
    abort();
}

void fuzz_begin(const uint8_t *data, size_t size)
{
    static const char *folder;
    if (!folder) {
        folder = sw_scratch_directory(NULL);
        fuzz_require(folder && chdir(folder) == 0, "there is a scratch folder");
        setenv("XDG_CACHE_HOME", folder, true);
        if (!getenv("FUZZ_VERBOSE")) /* the descriptors stay, for libFuzzer and the sanitizers */
            stdout = stderr = fopen("/dev/null", "we");
    }
    dice = size;
    for (size_t i = 0; i < size; i++)
        dice = (dice ^ data[i]) * 0x100000001b3;
}

bool fuzz_sometimes(unsigned odds)
{
    dice = dice * 6364136223846793005 + 1442695040888963407;
    return fuzz_takes_all_steps || (dice >> 33) % odds == 0;
}

void fuzz_append(fuzz_bytes *bytes, const void *data, size_t size)
{
    SW_RESERVE(*bytes, bytes->count + size + 1);
    memcpy(bytes->at + bytes->count, size ? data : "", size);
    bytes->at[bytes->count += size] = '\0';
}

bool fuzz_split(struct fuzz_span *rest, const char *separator, struct fuzz_span *part)
{
    if (!rest->size)
        return false;
    const uint8_t *end = memmem(rest->at, rest->size, separator, strlen(separator));
    *part = (struct fuzz_span){rest->at, end ? (size_t)(end - rest->at) : rest->size};
    size_t used = part->size + (end ? strlen(separator) : 0);
    *rest = (struct fuzz_span){rest->at + used, rest->size - used};
    return true;
}

void fuzz_write(const char *path, const void *data, size_t size)
{
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    fuzz_require(file >= 0 && (!size || write(file, data, size) == (ssize_t)size), "the input can be written");
    close(file);
}

void fuzz_empty_folder(const char *path)
{
    mkdir(path, 0700);
    DIR *folder = opendir(path);
    fuzz_require(folder, "a folder can be made");
    for (const struct dirent *entry; (entry = readdir(folder));)
        unlinkat(dirfd(folder), entry->d_name, 0);
    closedir(folder);
}

int fuzz_run(const char *const *words)
{
    static const struct {
        const char *name;
        int (*run)(int argc, char **argv);
    } commands[] = {
#define SW_COMMAND(name, ...) {#name, sw_cmd_##name},
#include "cli/commands.def"
    };
    char *argv[64] = {0}, *owned[SW_COUNT(argv)];
    int count = 0, status = -1;
    for (; words[count]; count++)
        argv[count] = owned[count] = sw_strdup(words[count]);
    optind = 0;
    for (size_t i = 0; i < SW_COUNT(commands); i++)
        if (count && strcmp(commands[i].name, words[0]) == 0)
            status = commands[i].run(count, argv);
    sw_free_all((void **)owned, (size_t)count);
    fuzz_require(status >= SW_EXIT_OK && status <= SW_EXIT_BAD_INPUT, "a command exits with 0, 1 or 2");
    return status;
}
