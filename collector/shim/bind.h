/* Where the shim's entry points lead. */
#ifndef SW_SHIM_BIND_H
#define SW_SHIM_BIND_H

#include "shim/shim.h"

enum swm_entry { SWM_PUBLIC, SWM_PROFILING }; /* MPI_NAME, PMPI_NAME */

/* NULL until an MPI library has been found. */
extern swm_function swm_targets[2][SWM_CALL_COUNT] __attribute__((visibility("hidden")));

/* Looks for the process's MPI library, fills the table and returns one of its entries, which is never NULL. */
swm_function swm_bind(enum swm_entry entry, enum swm_call_id id);

#endif
