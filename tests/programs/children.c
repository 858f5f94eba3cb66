/* A thread starts this program again in every way there is. The parent sleeps once for each child, and a child once. */
#include "scenarios.h"

#include <pthread.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

static void expect_child(pid_t child)
{
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    usleep(1);
}

static void *have_children(void *program)
{
    char *arguments[] = {program, "child", NULL}, *nothing[] = {NULL}, command[4096], line[16];
    pid_t child;
    for (int way = 0; way < 2; way++) {
        if ((child = fork()) == 0)
            _exit(execve(program, arguments, way ? nothing : environ));
        expect_child(child);
    }
    if ((child = vfork()) == 0) {
        execv(program, arguments);
        _exit(1);
    }
    expect_child(child);
    CHECK(posix_spawn(&child, program, NULL, NULL, arguments, environ) == 0);
    expect_child(child);
    snprintf(command, sizeof command, "'%s' child", (char *)program);
    CHECK(system(command) == 0);
    usleep(1);
    FILE *pipe = popen(command, "r");
    CHECK(pipe && fgets(line, sizeof line, pipe) && pclose(pipe) == 0);
    usleep(1);
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    if (argc > 1)
        work(1);
    else
        CHECK(pthread_create(&thread, NULL, have_children, argv[0]) == 0 && pthread_join(thread, NULL) == 0);
    puts(argc > 1 ? "child" : "parent");
    return 0;
}
