/* Function names as a person reads them. The caller frees each result. */
#ifndef SW_SYMBOLS_NAMES_H
#define SW_SYMBOLS_NAMES_H

/* The source's name for a linker symbol: a C++ signature, or "module::procedure" for Fortran. The compiler's copies
 * of a function ("solve.constprop.0", "solve.cold") get the name of the original. */
char *sw_name_demangle(const char *symbol);

/* "Class::method" for a C++ signature; other names stay as they are. */
char *sw_name_shorten(const char *name);

#endif
