/* Source positions and inlined functions from DWARF. */
#ifndef SW_SYMBOLS_DEBUGINFO_H
#define SW_SYMBOLS_DEBUGINFO_H

#include "symbols/binary.h"
#include "util/intern.h"

struct sw_debuginfo;

typedef SW_VEC(struct sw_symbol_def) sw_symbols;

/* The binary and `strings`, which takes the text of all results, must outlive it. A binary without usable DWARF gives
 * one that finds nothing. */
struct sw_debuginfo *sw_debuginfo_new(const struct sw_binary *binary, const char *symbol_path,
                                      struct sw_intern *strings);
void sw_debuginfo_free(struct sw_debuginfo *info);

/* Appends the functions at an address, outermost first, with their names and positions; what is unknown is empty.
 * `symbol` is the linker's name for the outermost, or NULL. */
void sw_debuginfo_find(struct sw_debuginfo *info, uint64_t address, const char *symbol, sw_symbols *out);

/* A jump that ends a function in place of a call. */
struct sw_tail_call {
    uint64_t address;   /* inside the instruction */
    const char *callee; /* empty if unknown */
};

/* Gives the index-th tail call of the function at an address. False if it has no more. */
bool sw_debuginfo_tail_call(struct sw_debuginfo *info, uint64_t address, size_t index, struct sw_tail_call *out);

#endif
