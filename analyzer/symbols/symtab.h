/* What a module tells about its functions without debug information: symbol tables and unwinding tables. */
#ifndef SW_SYMBOLS_SYMTAB_H
#define SW_SYMBOLS_SYMTAB_H

#include "symbols/binary.h"

struct sw_symtab;

/* The binary must outlive the table. */
struct sw_symtab *sw_symtab_new(const struct sw_binary *binary);
void sw_symtab_free(struct sw_symtab *table);

/* The linker's name for the function that holds the address, or NULL. */
const char *sw_symtab_name(const struct sw_symtab *table, uint64_t address);
/* Where the function that holds the address starts; the address itself if that is not known. */
uint64_t sw_symtab_start(const struct sw_symtab *table, uint64_t address);
/* The start of the named function that is called directly by the instruction whose last byte is at the address;
 * 0 if that is not known. */
uint64_t sw_symtab_callee(const struct sw_symtab *table, uint64_t address);

#endif
