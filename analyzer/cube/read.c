/* Opens a cube file and hands it to the reader of its format. */
#include <errno.h>
#include <fcntl.h>
#include <float.h>
#include <math.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <unistd.h>

#include "bounds.h"
#include "cube/cubex.h"
#include "cube/loader.h"
#include "cube/text.h"

__attribute__((format(printf, 1, 0))) static char *one_line(const char *format, va_list arguments)
{
    char text[1024];
    vsnprintf(text, sizeof text, format, arguments);
    return sw_cube_escape(text);
}

bool sw_loader_fail(struct sw_loader *loader, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    SW_AUTOFREE char *cause = one_line(format, arguments);
    va_end(arguments);
    if (!loader->error)
        loader->error = sw_error_new("%s:%s%s", loader->path, *cause >= '0' && *cause <= '9' ? "" : " ", cause);
    return false;
}

void sw_loader_warn(struct sw_loader *loader, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    SW_AUTOFREE char *text = one_line(format, arguments), *message = sw_format("%s: %s", loader->path, text);
    va_end(arguments);
    if (loader->opts.warn && !loader->error)
        loader->opts.warn(loader->opts.context, message);
}

bool sw_loader_spend(struct sw_loader *loader, uint64_t bytes)
{
    return (loader->spent += bytes) <= loader->allowance || sw_loader_fail(loader, "the cube " SW_UNPACKS_TOO_FAR);
}

size_t sw_loader_read(struct sw_loader *loader, gzFile file, void *bytes, size_t size)
{
    int count = loader->error ? 0 : gzread(file, bytes, (unsigned)size), code = Z_OK;
    if (count < (int)size)
        gzerror(file, &code);
    if (code == Z_ERRNO)
        sw_loader_fail(loader, "cannot read: %s", strerror(errno));
    else if (code != Z_OK)
        sw_loader_fail(loader, "the cube's gzip data is %s", code == Z_BUF_ERROR ? "cut off" : "damaged");
    return loader->error ? 0 : (size_t)count;
}

void sw_loader_add_row(struct sw_loader *loader, uint32_t metric, uint32_t cnode, const double *values, size_t count)
{
    const struct sw_cube_metric *def = &loader->cube->metrics.at[metric];
    sw_cube_cells *cells = &loader->cube->cells.at[metric];
    size_t before = cells->count;
    SW_RESERVE(*cells, before + count);
    for (size_t column = 0; column < count; column++) {
        double value = values[column];
        /* A minimum or maximum of nothing is stored as the largest number. */
        if (value == 0 || (def->combine != SW_COMBINE_SUM && fabs(value) >= DBL_MAX))
            continue;
        if (!isfinite(value)) {
            sw_loader_fail(loader, "metric '%.100s' has a value that is not a finite number", def->id);
            return;
        }
        cells->at[cells->count++] = (struct sw_cube_cell){loader->nodes[cnode], loader->locations[column], value};
    }
    sw_loader_spend(loader, (cells->count - before) * sizeof *cells->at);
    if ((loader->value_count += cells->count - before) > SW_CUBE_MOST_VALUES)
        sw_loader_fail(loader, "the cube has more than %d values, which is the limit", SW_CUBE_MOST_VALUES);
}

/* An archive is read out of order, which a pipe or a gzip stream does not allow. */
static void read_copy(struct sw_loader *loader, const struct sw_tar_header *head, gzFile file)
{
    const char *folder = getenv("TMPDIR");
    SW_AUTOFREE char *name = sw_format("%s/stallwatch-XXXXXX", folder && *folder ? folder : "/tmp");
    int copy = mkostemp(name, O_CLOEXEC);
    bool written = copy >= 0 && unlink(name) == 0 && write(copy, head, sizeof *head) == sizeof *head;
    char block[1 << 16];
    for (uint64_t total = 0, size; written && (size = sw_loader_read(loader, file, block, sizeof block));) {
        written = write(copy, block, size) == (ssize_t)size;
        if ((total += size) > SW_CUBE_LARGEST_DEFINITIONS)
            sw_loader_fail(loader, "a .cubex in gzip or from a pipe is limited to 1 GiB; unpack it into a file");
    }
    if (!written)
        sw_loader_fail(loader, "cannot keep a copy in %s: %s", name, strerror(errno ? errno : ENOSPC));
    if (!loader->error)
        sw_loader_read_cubex(loader, copy);
    if (copy >= 0)
        close(copy);
}

static void load(struct sw_loader *loader)
{
    struct stat status;
    int descriptor = open(loader->path, O_RDONLY | O_CLOEXEC);
    gzFile file = descriptor >= 0 && fstat(descriptor, &status) == 0 ? gzdopen(descriptor, "rb") : NULL;
    if (!file) {
        sw_loader_fail(loader, "cannot open: %s", strerror(errno));
        return;
    }
    loader->allowance = S_ISREG(status.st_mode) ? sw_allowance((uint64_t)status.st_size) : UINT64_MAX;
    gzbuffer(file, 1 << 16);
    struct sw_tar_header head;
    size_t size = sw_loader_read(loader, file, &head, sizeof head);
    bool is_archive = size == sizeof head && memcmp(head.magic, "ustar", strlen("ustar")) == 0 &&
                      memchr(head.name, '\0', sizeof head.name);
    if (size == 0)
        sw_loader_fail(loader, "not a cube file: it is empty");
    else if (is_archive && S_ISREG(status.st_mode) && gzdirect(file))
        sw_loader_read_cubex(loader, descriptor);
    else if (is_archive)
        read_copy(loader, &head, file);
    else
        sw_loader_parse(loader, (const char *)&head, size, file, UINT64_MAX);
    if (loader->is_cube4 && !is_archive)
        sw_loader_fail(loader, "is only the anchor of a Cube 4 file, without values; give the .cubex");
    gzclose(file);
}

struct sw_error *sw_cube_read(const char *path, const struct sw_cube_read_opts *opts, struct sw_cube **cube)
{
    struct sw_loader loader = {path, opts ? *opts : (struct sw_cube_read_opts){0}, sw_cube_new()};
    load(&loader);
    if (loader.has_parameters)
        sw_loader_warn(&loader, "call paths that differ only in their parameters are added up");
    if (loader.has_topologies && loader.opts.warns_of_topologies)
        sw_loader_warn(&loader, "its topologies are left out");
    for (size_t kind = 0; kind < SW_ELEMENT_KINDS; kind++)
        free(loader.elements[kind].at);
    sw_intern_release(&loader.texts);
    SW_FREE(loader.places.entries, loader.nodes, loader.locations, loader.wanted);
    *cube = loader.error ? NULL : loader.cube;
    if (loader.error)
        sw_cube_free(loader.cube);
    else
        sw_cube_compact(loader.cube);
    return loader.error;
}
