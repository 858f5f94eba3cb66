/* Runs the user's command so that whoever started `record` cannot tell the two apart. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/record.h"

static bool can_run(const char *path)
{
    struct stat status;
    if (access(path, X_OK) != 0 || stat(path, &status) != 0)
        return false;
    errno = EACCES;
    return S_ISREG(status.st_mode);
}

char *sw_command_find(const char *name)
{
    if (strchr(name, '/'))
        return can_run(name) ? sw_strdup(name) : NULL;
    const char *folders = getenv("PATH");
    SW_AUTOFREE char *list = sw_strdup(folders ? folders : "/bin:/usr/bin");
    for (char *rest = list, *folder; (folder = strsep(&rest, ":"));) {
        char *path = sw_format("%s/%s", *folder ? folder : ".", name);
        if (can_run(path))
            return path;
        free(path);
    }
    errno = ENOENT;
    return NULL;
}

/* What the command must inherit although `record` changes it for itself. */
struct inheritance {
    sigset_t mask;
    struct sigaction on_child;
};

static void restore(const struct inheritance *inherited)
{
    sigaction(SIGCHLD, &inherited->on_child, NULL);
    sigprocmask(SIG_SETMASK, &inherited->mask, NULL);
}

/* Returns the child, or -1 with errno set if it could not be made or could not run the command. */
static pid_t spawn(char **command, const struct inheritance *inherited)
{
    int failure[2], error = 0;
    if (pipe2(failure, O_CLOEXEC) != 0)
        return -1;
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL); /* the one signal that cannot be passed on */
        restore(inherited);
        execvp(command[0], command);
        error = errno;
        _exit(write(failure[1], &error, sizeof error) < 0 ? 126 : 127);
    }
    if (child < 0)
        error = errno;
    close(failure[1]);
    if (child > 0 && read(failure[0], &error, sizeof error) == sizeof error)
        waitpid(child, NULL, 0);
    close(failure[0]);
    errno = error;
    return error ? -1 : child;
}

/* A terminal signals the whole foreground group, and a second Ctrl-C would make mpirun give up its ranks. Only a
 * hang-up goes to a session's leader alone. */
static bool needs_forwarding(const siginfo_t *signal, pid_t child)
{
    if (signal->si_code == SI_KERNEL)
        return signal->si_signo == SIGALRM || (signal->si_signo == SIGHUP && getsid(0) == getpid());
    return signal->si_signo != SIGCHLD && signal->si_pid != child;
}

struct sw_error *sw_command_run(char **command, int *status)
{
    static const int awaited[] = {SIGCHLD, SIGHUP,  SIGINT,  SIGQUIT, SIGABRT, SIGUSR1,
                                  SIGUSR2, SIGALRM, SIGTERM, SIGXCPU, SIGURG,  SIGCONT};
    struct inheritance inherited;
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < SW_COUNT(awaited); i++)
        sigaddset(&signals, awaited[i]);
    sigprocmask(SIG_BLOCK, &signals, &inherited.mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inherited.on_child);

    pid_t child = spawn(command, &inherited);
    struct sw_error *error = child < 0 ? sw_error_new("%s: cannot run it: %s", command[0], strerror(errno)) : NULL;
    siginfo_t signal;
    while (!error && waitpid(child, status, WNOHANG) == 0)
        if (sigwaitinfo(&signals, &signal) > 0 && needs_forwarding(&signal, child))
            kill(child, signal.si_signo);
    while (sigtimedwait(&signals, NULL, &(struct timespec){0}) > 0) {
        /* These were meant for the command. */
    }
    restore(&inherited);
    return error;
}

int sw_command_mirror(int status)
{
    if (!WIFSIGNALED(status))
        return WEXITSTATUS(status);
    int number = WTERMSIG(status);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    prctl(PR_SET_DUMPABLE, 0); /* a core file of ours would replace the program's */
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
    return 128 + number;
}
