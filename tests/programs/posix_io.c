/* File calls with known byte counts, and some on things that are not regular files. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    (void)argv;
    char data[100] = "";
    size_t ten = 9 + (size_t)argc; /* unknown to the compiler, so that _FORTIFY_SOURCE checks it when it runs */
    int file = open("a.dat", O_RDWR | O_CREAT, 0640), copy = dup(file);
    long sum = write(file, data, 100);
    sum += pwrite(copy, data, 20, 100);
    sum += writev(file, &(struct iovec){data, 5}, 1);
    sum += fsync(file);
    sum += pread(file, data, ten, 0);
    sum += read(file, data, 5 * ten);
    sum += close(file);

    FILE *stream = fopen("b.txt", "w+");
    sum += fprintf(stream, "%d words\n", argc);
    sum += (long)fwrite(data, 2, ten, stream);
    sum += fflush(stream);
    rewind(stream);
    sum += fgets(data, (int)ten, stream) != NULL;
    sum += (long)fread(data, 1, 5 * ten, stream);
    sum += fseeko(stream, 0, SEEK_SET);
    char *line = NULL;
    size_t room = 0;
    sum += fscanf(stream, "%9s", data);
    sum += getline(&line, &room, stream);
    free(line);
    sum += fclose(stream);

    sum += write(open("/dev/null", O_WRONLY), data, 1);
    sum += read(open("/proc/self/stat", O_RDONLY), data, 1);
    sum += open("missing/file", O_WRONLY | O_CREAT, 0666);
    printf("%ld %d\n", sum, errno == ENOENT);
    return 0;
}
