/* What the fuzz targets share. A target runs the real commands, in this process, on files in a folder of its own. */
#ifndef SW_FUZZ_H
#define SW_FUZZ_H

#include "util/base.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

typedef SW_VEC(uint8_t) fuzz_bytes;

struct fuzz_span {
    const uint8_t *at;
    size_t size;
};

/* Set by the replaying driver: every input then takes every step. */
extern bool fuzz_takes_all_steps;

/* Call it first for each input. It makes the scratch folder the current one, and hides what commands print unless
 * FUZZ_VERBOSE is set. */
void fuzz_begin(const uint8_t *data, size_t size);
/* True for one input in `odds`, and always for the same ones. It keeps slow commands from taking all the time. */
bool fuzz_sometimes(unsigned odds);

void fuzz_append(fuzz_bytes *bytes, const void *data, size_t size);
/* Takes the text up to the next separator off `rest`. False once that is used up. */
bool fuzz_split(struct fuzz_span *rest, const char *separator, struct fuzz_span *part);
void fuzz_write(const char *path, const void *data, size_t size);
/* Creates the folder, or removes the files in it. */
void fuzz_empty_folder(const char *path);

/* Runs `stallwatch WORDS...` and returns its exit status. */
#define FUZZ_RUN(...) fuzz_run((const char *[]){__VA_ARGS__, NULL})
int fuzz_run(const char *const *words);
/* Ends the process unless the claim holds. */
void fuzz_require(bool holds, const char *claim);

/* use.c. Replays, searches, converts and analyzes a trace directory; the higher the odds, the more rarely. */
void fuzz_use_trace(const char *path, unsigned odds);

/* measure.c. Takes the text as the -m of `watch`. */
struct sw_live;
void fuzz_measure(struct sw_live *live, const char *trace, const char *text);

/* mutate.c. Mutators that mostly keep the syntax, so that inputs get past it. They return the new size. */
size_t fuzz_mutate_text(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t fuzz_mutate_json(uint8_t *data, size_t size, size_t room, unsigned seed);

#endif
