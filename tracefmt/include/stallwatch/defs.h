/* Definitions: how a process describes itself and the things that its events refer to.
 * Ids belong to one file. Each kind counts its own from 1 without gaps, and 0 means none.
 * A definition comes before its first use; a later one with the same id replaces it.
 * A writer may pass NULL for an empty string; a reader never returns NULL for one.
 * The structure of a kind never grows: more is said by facts, or by a new kind. */
#ifndef STALLWATCH_DEFS_H
#define STALLWATCH_DEFS_H

#include <stddef.h>
#include <stdint.h>

#include "stallwatch/error.h"

SW_BEGIN_DECLS

enum sw_def_kind {
    SW_DEF_PROCESS = 1,
    SW_DEF_THREAD,
    SW_DEF_REGION,
    SW_DEF_MODULE,
    SW_DEF_PATH,
    SW_DEF_GROUP,
    SW_DEF_COMM,
    SW_DEF_FILE,
    SW_DEF_COUNTER,
    SW_DEF_FACT,
    SW_DEF_SYMBOL,
    SW_DEF_KIND_END
};

enum sw_paradigm {
    SW_PARADIGM_USER, /* the program's own code */
    SW_PARADIGM_MPI,
    SW_PARADIGM_OPENMP,
    SW_PARADIGM_PTHREAD,
    SW_PARADIGM_SHMEM,
    SW_PARADIGM_IO,
    SW_PARADIGM_MEASUREMENT, /* the collector's own work */
    SW_PARADIGM_END
};

enum sw_role {
    SW_ROLE_FUNCTION,
    SW_ROLE_ARTIFICIAL, /* no function: the program as a whole, a buffer flush */
    SW_ROLE_GAP,        /* code between two traced calls; made by the analyzer */
    SW_ROLE_POINT2POINT,
    SW_ROLE_BARRIER,
    SW_ROLE_ONE2ALL,
    SW_ROLE_ALL2ONE,
    SW_ROLE_ALL2ALL,
    SW_ROLE_OTHER_COLLECTIVE,
    SW_ROLE_RMA,
    SW_ROLE_ATOMIC,
    SW_ROLE_FILE_IO,
    SW_ROLE_PARALLEL,
    SW_ROLE_WORKSHARE,
    SW_ROLE_IMPLICIT_BARRIER,
    SW_ROLE_CRITICAL,
    SW_ROLE_ORDERED,
    SW_ROLE_FLUSH,
    SW_ROLE_TASK,
    SW_ROLE_TASKWAIT,
    SW_ROLE_LOCK,
    SW_ROLE_SLEEP,
    SW_ROLE_PHASE,
    SW_ROLE_SAMPLE, /* ends the path of a sample, whose last frame is the interrupted instruction */
    SW_ROLE_END
};

/* Its id is 1. A collector writes it again once it knows the rank. */
struct sw_process_def {
    const char *program; /* the executable, without its directory */
    const char *command;
    const char *host;
    const char *job; /* equal for the processes of one MPI_COMM_WORLD, and only for them */
    int32_t rank;    /* in the world; -1 without MPI */
    uint32_t world_size;
    uint32_t pid;
    uint64_t ticks_per_second;
};

/* Thread 1 is the process's first. */
struct sw_thread_def {
    const char *name;
};

/* What SW_ENTER enters: an MPI call, a traced function, the program as a whole. */
struct sw_region_def {
    const char *name;
    const char *file;
    uint32_t begin_line, end_line; /* 0 if unknown */
    uint32_t paradigm, role;
};

struct sw_module_def {
    const char *path;
    const char *build_id; /* lower-case hexadecimal, or empty */
};

/* One step of a call path: a region, or (region 0) a frame found on the stack. The parent has a smaller id.
 * A region may have an address too: that of its construct, or if the region has no name, of its function. */
struct sw_path_def {
    uint32_t parent;
    uint32_t region;
    uint32_t module;  /* 0 for code in no file; the address is then absolute */
    uint64_t address; /* inside the call instruction (return address - 1), less the module's load bias */
};

/* World ranks. -1 is a process outside the world. Equal groups of an open trace have the same `ranks` pointer. */
struct sw_group_def {
    const int32_t *ranks;
    uint32_t size;
};

enum sw_comm_kind { SW_COMM_PLAIN, SW_COMM_WORLD, SW_COMM_WINDOW, SW_COMM_FILE };

/* Two processes of a job mean the same communicator if kind, parent, number and the two groups (in either
 * order) agree. */
struct sw_comm_def {
    const char *name;
    uint32_t kind;
    uint32_t parent; /* a smaller id; 0 if there is none that all members share */
    uint64_t number; /* tells apart communicators that agree in everything else */
    uint32_t group;
    uint32_t remote_group; /* 0 unless it is an intercommunicator */
    uint32_t sources;      /* group of this process's incoming neighbours in the topology, or 0 */
};

struct sw_file_def {
    const char *name;
};

struct sw_counter_def {
    const char *name;
    const char *unit;
    uint32_t gauge; /* 1: events hold values; 0: increases */
};

/* A fact about the process or its host. The key "warning" holds a sentence for the user. */
struct sw_fact_def {
    const char *key;
    const char *value;
};

/* A function at an address. Inlining gives an address several, with consecutive ids, outermost first. */
struct sw_symbol_def {
    uint32_t module;
    uint64_t address;
    const char *name;              /* demangled */
    const char *file;              /* where the function is defined */
    uint32_t begin_line, end_line; /* 0 if unknown */
    const char *call_file;         /* where, in this function, the next one is called */
    uint32_t call_line;
};

/* For the writer, which reads only the member that `kind` names. The union grows with new kinds. */
struct sw_def {
    uint32_t kind;
    uint32_t id;
    union {
        struct sw_process_def process;
        struct sw_thread_def thread;
        struct sw_region_def region;
        struct sw_module_def module;
        struct sw_path_def path;
        struct sw_group_def group;
        struct sw_comm_def comm;
        struct sw_file_def file;
        struct sw_counter_def counter;
        struct sw_fact_def fact;
        struct sw_symbol_def symbol;
    };
};

/* Lower-case names as Cube has them, such as "mpi" and "point2point"; NULL for a number that has none. */
SW_API const char *sw_paradigm_name(unsigned paradigm);
SW_API const char *sw_role_name(unsigned role);

/* The role of an MPI function, from its name in any letter case. Safe in a signal handler. */
SW_API enum sw_role sw_mpi_role(const char *name);

SW_END_DECLS

#endif
