#include "cli/output.h"

#include <errno.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/scratch.h"
#include "util/base.h"

static struct sw_error *cannot_write(const char *path)
{
    return sw_error_new("%s: cannot be written: %s", path, strerror(errno ? errno : EIO));
}

struct sw_error *sw_output_open(const char *path, struct sw_output *output)
{
    *output = (struct sw_output){0};
    if (!*path)
        return sw_error_new("the name of the output is empty");
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if ((exists && S_ISDIR(status.st_mode)) || sw_has_suffix(path, "/"))
        return sw_error_new("%s: is a directory; the output must be a file", path);
    if (exists ? access(path, W_OK) != 0 : errno != ENOENT)
        return cannot_write(path);
    if (exists && !S_ISREG(status.st_mode)) { /* a device or a pipe is written to, never replaced */
        output->path = sw_strdup(path);
        output->file = fopen(path, "we");
        return output->file ? NULL : cannot_write(path);
    }
    struct stat link;
    output->path = exists && lstat(path, &link) == 0 && S_ISLNK(link.st_mode) ? realpath(path, NULL) : sw_strdup(path);
    if (!output->path)
        return cannot_write(path);
    SW_AUTOFREE char *copy = sw_strdup(output->path);
    int descriptor;
    output->temporary = sw_scratch_file(dirname(copy), &descriptor);
    if (!output->temporary)
        return cannot_write(path);
    if (exists)
        fchmod(descriptor, status.st_mode & 0777);
    output->file = fdopen(descriptor, "w");
    return output->file ? NULL : cannot_write(path);
}

struct sw_error *sw_output_commit(struct sw_output *output)
{
    FILE *file = output->file;
    output->file = NULL;
    bool failed = ferror(file);
    if (fclose(file) != 0 || failed || (output->temporary && rename(output->temporary, output->path) != 0))
        return cannot_write(output->path);
    return NULL;
}

void sw_output_close(struct sw_output *output)
{
    if (output->file)
        fclose(output->file);
    sw_scratch_remove(output->temporary);
    free(output->path);
    *output = (struct sw_output){0};
}
