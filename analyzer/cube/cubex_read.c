/* Reads a Cube 4 archive, one row at a time. Checksums are not verified, since Cube 4.8 wrote wrong ones. */
#include <errno.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cube/cubex.h"
#include "cube/loader.h"

struct member {
    const char *name;
    uint64_t start, size;
};

enum number_kind { SIGNED, UNSIGNED, REAL };

/* The number of `size` bytes at `offset` in each `stride`. */
static const struct value_type {
    const char *name;
    enum number_kind kind;
    unsigned size, stride, offset;
} TYPES[] = {
    {"DOUBLE", REAL, 8, 8},          {"FLOAT", REAL, 8, 8},      {"MINDOUBLE", REAL, 8, 8},  {"MAXDOUBLE", REAL, 8, 8},
    {"INT8", SIGNED, 1, 1},          {"INT16", SIGNED, 2, 2},    {"INT32", SIGNED, 4, 4},    {"INT64", SIGNED, 8, 8},
    {"UINT8", UNSIGNED, 1, 1},       {"UINT16", UNSIGNED, 2, 2}, {"UINT32", UNSIGNED, 4, 4}, {"INTEGER", SIGNED, 8, 8},
    {"UINT64", SIGNED, 8, 8},        /* a counter's negative differences are stored wrapped */
    {"TAU_ATOMIC", REAL, 8, 36, 20}, /* the sum, after count, minimum and maximum */
};

struct archive {
    struct sw_loader *loader;
    int descriptor;
    struct sw_intern names;
    SW_VEC(struct member) members;        /* by number of the name */
    uint32_t *first_child, *next_sibling; /* by cnode; SW_NONE at the end */
    uint32_t *inclusive_order;            /* cnodes by position */
};

/* The rows of one metric. */
struct series {
    const struct value_type *type;
    const struct member *data;
    bool is_big_endian;
    uint32_t *rows;  /* by cnode: its number in the data + 1 */
    uint8_t *table;  /* of compressed rows, or NULL */
    uint64_t count;  /* of the rows in the data */
    uint64_t offset; /* of the first */
    uint8_t *bytes, *packed;
    size_t row_size;
};

static bool damaged(struct archive *archive, const struct member *member, const char *cause)
{
    return sw_loader_fail(archive->loader, "the cube is damaged: its member %s %s", member->name, cause);
}

static bool read_at(struct archive *archive, const struct member *member, uint64_t offset, void *bytes, size_t size)
{
    if (offset > member->size || size > member->size - offset)
        return damaged(archive, member, "is too short");
    ssize_t count = pread(archive->descriptor, bytes, size, (off_t)(member->start + offset));
    return count == (ssize_t)size ||
           sw_loader_fail(archive->loader, "cannot read: %s", strerror(count < 0 ? errno : EIO));
}

/* Cube puts an empty block after some members, so those do not end the archive. */
static bool list_members(struct archive *archive)
{
    struct stat status;
    struct member whole = {"", 0, fstat(archive->descriptor, &status) == 0 ? (uint64_t)status.st_size : 0};
    for (uint64_t at = 0; at + SW_TAR_BLOCK <= whole.size;) {
        struct sw_tar_header header = {0};
        if (!read_at(archive, &whole, at, &header, sizeof header))
            return false;
        at += SW_TAR_BLOCK;
        if (!header.name[0])
            continue;
        char digits[sizeof header.size + 1] = "", *end;
        uint64_t size = strtoull(memcpy(digits, header.size, sizeof header.size), &end, 8);
        if (end == digits || (*end && *end != ' '))
            return sw_loader_fail(archive->loader, "the cube is damaged: there is no tar header at byte %llu",
                                  (unsigned long long)at - SW_TAR_BLOCK);
        if (size > whole.size - at)
            return sw_loader_fail(archive->loader, "the cube is cut off after %llu bytes",
                                  (unsigned long long)whole.size);
        const char *name = header.name + (strncmp(header.name, "./", 2) == 0 ? 2 : 0);
        uint32_t number = sw_intern(&archive->names, name, strnlen(name, sizeof header.name - 2));
        SW_EXTEND(archive->members, number + 1);
        archive->members.at[number] = (struct member){archive->names.keys.at[number].bytes, at, size};
        at += (size + SW_TAR_BLOCK - 1) / SW_TAR_BLOCK * SW_TAR_BLOCK;
    }
    return true;
}

static const struct member *find_member(const struct archive *archive, const char *name)
{
    uint32_t number = sw_intern_find(&archive->names, name, strlen(name));
    return number == SW_NONE ? NULL : &archive->members.at[number];
}

static bool read_anchor(struct archive *archive)
{
    const struct member *anchor = find_member(archive, SW_CUBEX_ANCHOR);
    if (!anchor || !anchor->size)
        return sw_loader_fail(archive->loader, "the archive has no " SW_CUBEX_ANCHOR "; it is cut off, or no cube");
    int copy = dup(archive->descriptor);
    gzFile file = copy >= 0 && lseek(copy, (off_t)anchor->start, SEEK_SET) >= 0 ? gzdopen(copy, "rb") : NULL;
    if (!file)
        return sw_loader_fail(archive->loader, "cannot read: %s", strerror(errno));
    sw_loader_parse(archive->loader, NULL, 0, file, gzdirect(file) ? anchor->size : UINT64_MAX);
    gzclose(file);
    return !archive->loader->error;
}

/* An inclusive metric lists a root, and then for each of its tree's nodes in pre-order all of that one's children. */
static void order_cnodes(struct archive *archive)
{
    const struct sw_element *cnodes = archive->loader->elements[SW_ELEMENT_CNODE].at;
    uint32_t count = (uint32_t)archive->loader->elements[SW_ELEMENT_CNODE].count, position = 0;
    archive->first_child = memset(sw_calloc(count, sizeof(uint32_t)), 0xff, count * sizeof(uint32_t));
    archive->next_sibling = sw_calloc(count, sizeof(uint32_t));
    archive->inclusive_order = sw_calloc(count, sizeof(uint32_t));
    for (uint32_t i = count; i-- > 0;)
        if (cnodes[i].parent != SW_NONE) {
            archive->next_sibling[i] = archive->first_child[cnodes[i].parent];
            archive->first_child[cnodes[i].parent] = i;
        }
    for (uint32_t i = 0; i < count; i++) {
        if (cnodes[i].parent == SW_NONE)
            archive->inclusive_order[position++] = i;
        for (uint32_t child = archive->first_child[i]; child != SW_NONE; child = archive->next_sibling[child])
            archive->inclusive_order[position++] = child;
    }
}

static inline uint64_t unsigned_at(const uint8_t *bytes, unsigned size, bool is_big_endian)
{
    uint64_t bits = 0;
    if (size == sizeof bits) {
        memcpy(&bits, bytes, sizeof bits);
        return is_big_endian ? be64toh(bits) : le64toh(bits);
    }
    for (unsigned i = 0; i < size; i++)
        bits = bits << 8 | bytes[is_big_endian ? i : size - 1 - i];
    return bits;
}

static bool read_index(struct archive *archive, const struct member *index, bool inclusive, struct series *series)
{
    enum { ONE = 11, FORMAT = 17, COUNT = 18, POSITIONS = 22 };
    uint8_t head[POSITIONS] = {0};
    size_t cnodes = archive->loader->elements[SW_ELEMENT_CNODE].count;
    series->rows = sw_calloc(cnodes, sizeof *series->rows);
    if (!read_at(archive, index, 0, head, COUNT))
        return false;
    series->is_big_endian = head[ONE] == 0;
    if (memcmp(head, SW_CUBEX_INDEX, ONE) != 0 || unsigned_at(head + ONE, 4, series->is_big_endian) != 1 ||
        (head[FORMAT] != SW_CUBEX_SPARSE && head[FORMAT] != SW_CUBEX_DENSE))
        return damaged(archive, index, "is no index");
    bool sparse = head[FORMAT] == SW_CUBEX_SPARSE;
    if (sparse && !read_at(archive, index, 0, head, POSITIONS))
        return false;
    size_t count = sparse ? unsigned_at(head + COUNT, 4, series->is_big_endian) : cnodes;
    if (count > cnodes)
        return damaged(archive, index, "lists more rows than there are call paths");
    SW_AUTOFREE uint8_t *positions = sw_calloc(count, 4);
    if (sparse && !read_at(archive, index, POSITIONS, positions, count * 4))
        return false;
    for (uint32_t row = 0; row < count; row++) {
        uint64_t position = sparse ? unsigned_at(positions + 4 * (size_t)row, 4, series->is_big_endian) : row;
        uint32_t *slot =
            position >= cnodes ? NULL : &series->rows[inclusive ? archive->inclusive_order[position] : position];
        if (!slot || *slot)
            return damaged(archive, index, "lists a call path twice, or one that does not exist");
        *slot = row + 1;
    }
    return true;
}

enum { TABLE_ENTRY = 24, ENTRY_OFFSET = 8, ENTRY_SIZE = 16 };

static bool open_data(struct archive *archive, struct series *series)
{
    enum { MAGIC = sizeof SW_CUBEX_DATA - 1, COUNT = MAGIC + 1, TABLE = COUNT + 8 };
    uint8_t head[TABLE] = {0};
    series->row_size = archive->loader->cube->locations.count * series->type->stride;
    series->bytes = sw_calloc(series->row_size, 1);
    if (!read_at(archive, series->data, 0, head, MAGIC))
        return false;
    if (memcmp(head, SW_CUBEX_DATA, MAGIC) == 0) {
        series->offset = MAGIC;
        series->count = (series->data->size - MAGIC) / series->row_size;
        return (series->data->size - MAGIC) % series->row_size == 0 || damaged(archive, series->data, "ends in a row");
    }
    if (!read_at(archive, series->data, 0, head, TABLE) || memcmp(head, "Z" SW_CUBEX_DATA, COUNT) != 0)
        return damaged(archive, series->data, "holds no values");
    series->count = unsigned_at(head + COUNT, 8, series->is_big_endian);
    if (series->count > archive->loader->elements[SW_ELEMENT_CNODE].count)
        return damaged(archive, series->data, "has more rows than there are call paths");
    series->table = sw_calloc(series->count, TABLE_ENTRY);
    series->offset = TABLE + series->count * TABLE_ENTRY;
    if (!read_at(archive, series->data, TABLE, series->table, series->count * TABLE_ENTRY))
        return false;
    /* Rows that share their bytes could unpack without bound. */
    for (uint64_t row = 0, left = series->data->size; row < series->count; row++)
        if (__builtin_sub_overflow(
                left, unsigned_at(series->table + row * TABLE_ENTRY + ENTRY_SIZE, 8, series->is_big_endian), &left))
            return damaged(archive, series->data, "is too short for its rows");
    return true;
}

static bool unpack_row(struct archive *archive, struct series *series, uint64_t row)
{
    const uint8_t *entry = series->table + row * TABLE_ENTRY;
    uint64_t offset = unsigned_at(entry + ENTRY_OFFSET, 8, series->is_big_endian);
    uint64_t size = unsigned_at(entry + ENTRY_SIZE, 8, series->is_big_endian);
    if (offset > series->data->size || size > 2 * compressBound(series->row_size))
        return damaged(archive, series->data, "has a row outside of it");
    series->packed = sw_realloc(series->packed, size, 1);
    uLongf made = series->row_size;
    return read_at(archive, series->data, series->offset + offset, series->packed, size) &&
           ((uncompress(series->bytes, &made, series->packed, size) == Z_OK && made == series->row_size) ||
            damaged(archive, series->data, "has a compressed row that does not unpack to one value a location"));
}

/* Adds the cnode's row to `values`. False if it has none; rows beyond the end of the data are zero. */
static bool add_row(struct archive *archive, struct series *series, uint32_t cnode, double *values)
{
    uint64_t row = series->rows[cnode];
    if (row-- == 0 || row >= series->count)
        return false;
    if (series->table
            ? !unpack_row(archive, series, row)
            : !read_at(archive, series->data, series->offset + row * series->row_size, series->bytes, series->row_size))
        return false;
    const struct value_type type = *series->type;
    unsigned spare = 64 - 8 * type.size;
    for (size_t at = type.offset; at < series->row_size; at += type.stride) {
        union {
            uint64_t bits;
            double real;
        } number = {unsigned_at(series->bytes + at, type.size, series->is_big_endian)};
        *values++ += type.kind == REAL       ? number.real
                     : type.kind == UNSIGNED ? (double)number.bits
                                             : (double)((int64_t)(number.bits << spare) >> spare);
    }
    return true;
}

static void read_rows(struct archive *archive, struct series *series, uint32_t metric, bool subtracts_children)
{
    struct sw_loader *loader = archive->loader;
    size_t width = loader->cube->locations.count;
    SW_AUTOFREE double *own = sw_calloc(2 * width, sizeof *own);
    double *below = own + width;
    for (uint32_t cnode = 0; cnode < loader->elements[SW_ELEMENT_CNODE].count && !loader->error; cnode++) {
        bool has_values = add_row(archive, series, cnode, own);
        for (uint32_t child = subtracts_children ? archive->first_child[cnode] : SW_NONE; child != SW_NONE;
             child = archive->next_sibling[child])
            has_values |= add_row(archive, series, child, below);
        if (!has_values)
            continue;
        for (size_t i = 0; i < width; i++)
            own[i] -= below[i];
        sw_loader_add_row(loader, metric, cnode, own, width);
        memset(own, 0, 2 * width * sizeof *own);
    }
}

/* NULL for the types that hold no single number. Like CubeLib, it takes an unknown one for a double. */
static const struct value_type *type_of(const struct sw_element *metric)
{
    static const char *const compound[] = {"RATE", "COMPLEX", "NDOUBLES", "HISTOGRAM", "SCALE_FUNC"};
    for (size_t i = 0; i < SW_COUNT(compound); i++)
        if (strncasecmp(metric->dtype, compound[i], strlen(compound[i])) == 0)
            return NULL;
    for (size_t i = 0; i < SW_COUNT(TYPES); i++)
        if (strcasecmp(metric->dtype, TYPES[i].name) == 0)
            return &TYPES[i];
    return &TYPES[0];
}

static void read_metric(struct archive *archive, uint32_t number)
{
    struct sw_loader *loader = archive->loader;
    const struct sw_element *element = &loader->elements[SW_ELEMENT_METRIC].at[number];
    struct sw_cube_metric *metric = &loader->cube->metrics.at[number];
    const char *prefix = strcasecmp(element->viztype, "GHOST") == 0 ? "ghost_" : "";
    SW_AUTOFREE char *index_name = sw_format("%s%u.index", prefix, element->id);
    SW_AUTOFREE char *data_name = sw_format("%s%u.data", prefix, element->id);
    const struct member *index = find_member(archive, index_name);
    struct series series = {type_of(element), find_member(archive, data_name)};
    bool inclusive = strcasecmp(element->type, "INCLUSIVE") == 0;
    if (!series.type || strcasestr(element->type, "DERIVED")) {
        metric->is_void = true;
        if (loader->wanted[number])
            sw_loader_warn(loader, "the values of metric '%.100s' are left out: %s%.40s", metric->id,
                           series.type ? "it is a formula" : "its type is ", series.type ? "" : element->dtype);
    } else if (!index != !series.data) {
        sw_loader_fail(loader, "the cube is damaged: its member %s is missing", index ? data_name : index_name);
    } else if (index && loader->wanted[number] && read_index(archive, index, inclusive, &series) &&
               open_data(archive, &series)) {
        read_rows(archive, &series, number, inclusive && metric->combine == SW_COMBINE_SUM);
    }
    SW_FREE(series.rows, series.table, series.bytes, series.packed);
}

void sw_loader_read_cubex(struct sw_loader *loader, int descriptor)
{
    struct archive archive = {loader, descriptor};
    if (list_members(&archive) && read_anchor(&archive)) {
        order_cnodes(&archive);
        for (uint32_t metric = 0; metric < loader->cube->metrics.count && !loader->error; metric++)
            read_metric(&archive, metric);
    }
    sw_intern_release(&archive.names);
    SW_FREE(archive.members.at, archive.first_child, archive.next_sibling, archive.inclusive_order);
}
