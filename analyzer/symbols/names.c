#include "symbols/names.h"

#include <ctype.h>

#include "util/base.h"

/* From the C++ runtime, whose header is not C. */
char *__cxa_demangle(const char *symbol, char *buffer, size_t *length, int *status);

static bool starts_with(const char *text, const char *prefix) { return strncmp(text, prefix, strlen(prefix)) == 0; }

/* An outlined OpenMP region ("._omp_fn.0") is not a copy, and keeps its suffix. */
static void remove_copy_suffix(char *symbol)
{
    static const char *const suffixes[] = {"cold",     "constprop",  "isra", "part",
                                           "lto_priv", "localalias", "llvm", "__uniq"};
    for (char *dot = symbol; (dot = strchr(dot, '.')); dot++) {
        size_t length = strcspn(dot + 1, ".");
        bool is_copy = dot > symbol && length > 0 && isdigit((unsigned char)dot[1]) && dot == strchr(symbol, '.');
        for (size_t i = 0; i < SW_COUNT(suffixes); i++)
            is_copy |= dot > symbol && length == strlen(suffixes[i]) && starts_with(dot + 1, suffixes[i]);
        if (is_copy) {
            *dot = '\0';
            return;
        }
    }
}

/* Fortran compilers put names in lower case, which leaves capitals for their own marks. */
static char *fortran_name(const char *symbol)
{
    static const struct {
        const char *prefix, *separator;
    } schemes[] = {{"__", "_MOD_"} /* gfortran */, {"_QM", "P"} /* Flang */};
    if (strcmp(symbol, "MAIN__") == 0 || strcmp(symbol, "_QQmain") == 0)
        return sw_strdup("main program");
    for (size_t i = 0; i < SW_COUNT(schemes); i++) {
        if (!starts_with(symbol, schemes[i].prefix))
            continue;
        const char *module = symbol + strlen(schemes[i].prefix), *end = strstr(module, schemes[i].separator);
        if (end && end > module)
            return sw_format("%.*s::%s", (int)(end - module), module, end + strlen(schemes[i].separator));
    }
    return NULL;
}

char *sw_name_demangle(const char *symbol)
{
    char *plain = sw_strdup(symbol);
    plain[strcspn(plain, "@")] = '\0'; /* a symbol version */
    remove_copy_suffix(plain);
    char *name = starts_with(plain, "_Z") ? __cxa_demangle(plain, NULL, NULL, NULL) : fortran_name(plain);
    if (!name)
        return plain;
    free(plain);
    return name;
}

/* The length of "operator<<", "operator()" or "operator new" at `at`, whose brackets are no brackets; else 0. */
static size_t operator_length(const char *name, const char *at)
{
    size_t length = strlen("operator");
    if (!starts_with(at, "operator") || (at > name && at[-1] != ':' && at[-1] != ' '))
        return 0;
    if (starts_with(at + length, "()"))
        return length + 2;
    return length + (at[length] == ' ' ? strcspn(at + length, "(") : strspn(at + length, "<>=!+-*/%^&|~,[]"));
}

/* Drops the return type, the qualifiers and all that is in brackets. */
static char *bare_name(const char *name)
{
    char *bare = sw_calloc(strlen(name) + 1, 1), *out = bare;
    size_t depth = 0;
    for (const char *at = name; *at;) {
        size_t length = depth == 0 ? operator_length(name, at) : 0;
        if (length > 0) {
            out = mempcpy(out, at, length);
            at += length;
            continue;
        }
        char letter = *at++;
        if (strchr("(<[", letter))
            depth++;
        else if (strchr(")>]", letter))
            depth -= depth > 0;
        else if (depth == 0 && letter != ' ')
            *out++ = letter;
        else if (depth == 0 && at - name >= 2 && at[-2] == ')')
            at += strcspn(at, ":"); /* " const" */
        else if (depth == 0 && *at != '<')
            out = bare;
    }
    *out = '\0';
    return bare;
}

char *sw_name_shorten(const char *name)
{
    const char *parameters = strrchr(name, '(');
    if (!strstr(name, "::") && (!parameters || parameters == name || parameters[-1] == ' '))
        return sw_strdup(name);
    SW_AUTOFREE char *bare = bare_name(name);
    const char *last = bare, *before_last = bare;
    for (const char *at = bare; (at = strstr(at, "::"));) {
        before_last = last;
        last = at += 2;
    }
    before_last += strspn(before_last, ":"); /* left by "(anonymous namespace)" */
    return sw_strdup(*before_last ? before_last : name);
}
