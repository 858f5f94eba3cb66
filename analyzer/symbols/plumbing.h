/* Recognises the frames that lead into a program or into MPI, and that a call tree is clearer without. */
#ifndef SW_SYMBOLS_PLUMBING_H
#define SW_SYMBOLS_PLUMBING_H

#include <stdbool.h>

/* A function of the C library that starts a process or a thread. */
bool sw_is_start_function(const char *name);
bool sw_is_c_library(const char *path);
/* MPI itself or one of its Fortran and C++ bindings. */
bool sw_is_mpi_library(const char *path);

#endif
