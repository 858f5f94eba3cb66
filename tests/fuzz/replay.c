/* Stands in for libFuzzer: runs a target once on each file that is named. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fuzz.h"

enum { MOST_SECONDS = 60 };

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room) // NOLINT(readability-non-const-parameter)
{
    (void)data, (void)room;
    return size;
}

int main(int argc, char **argv)
{
    int start = open(".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    fuzz_takes_all_steps = true;
    fuzz_require(argc > 1, "an input is named");
    for (int i = 1; i < argc; i++) {
        struct stat status = {0};
        int file = openat(start, argv[i], O_RDONLY | O_CLOEXEC);
        fuzz_require(file >= 0 && fstat(file, &status) == 0, "the input can be opened");
        SW_AUTOFREE uint8_t *data = sw_calloc((size_t)status.st_size, 1);
        fuzz_require(read(file, data, (size_t)status.st_size) == status.st_size, "the input can be read");
        close(file);
        dprintf(STDOUT_FILENO, "%s\n", argv[i]);
        alarm(MOST_SECONDS);
        LLVMFuzzerTestOneInput(data, (size_t)status.st_size);
    }
    close(start);
    return 0;
}
