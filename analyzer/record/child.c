/* Runs the user's command so that whoever started `record` cannot tell the two apart. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "launch/launch.h"
#include "record/lookout.h"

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
static pid_t spawn(char **command, const struct inheritance *inherited, bool may_outlive)
{
    int failure[2], error = 0;
    if (pipe2(failure, O_CLOEXEC) != 0)
        return -1;
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, may_outlive ? 0 : SIGKILL); /* the one signal that cannot be passed on */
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

/* A signal does not say whether it was sent to `record` alone, or to its whole group and so to the command as well.
 * The witness is an idle member of the group that can be asked whether it got one too. */
struct witness {
    pid_t pid;
    int socket;
};

static bool take_signal(int number, long patience_ns)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    return sigtimedwait(&only, NULL, &(struct timespec){.tv_nsec = patience_ns}) > 0;
}

__attribute__((noreturn)) static void testify(int socket)
{
    enum { PATIENCE_NS = 50 * 1000 * 1000 }; /* timeout(1) signals its child first, and then the group */
    /* Whoever picks processes by record's name must not pick this one. */
    char arguments[4096];
    memset(program_invocation_name, 0, sw_launch_arguments(0, arguments, sizeof arguments));
    prctl(PR_SET_NAME, "signal-witness");
    for (int number; recv(socket, &number, sizeof number, 0) == sizeof number;) {
        bool seen = take_signal(number, PATIENCE_NS);
        send(socket, &seen, sizeof seen, MSG_NOSIGNAL);
    }
    _exit(0);
}

/* Without one, every signal counts as sent to `record` alone. */
static struct witness summon_witness(void)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return (struct witness){-1, -1};
    pid_t pid = fork();
    close(ends[pid == 0 ? 0 : 1]);
    if (pid == 0)
        testify(ends[1]);
    return (struct witness){pid, ends[0]};
}

static void dismiss(const struct witness *witness)
{
    if (witness->socket >= 0)
        close(witness->socket);
    if (witness->pid > 0 && kill(witness->pid, SIGKILL) == 0)
        waitpid(witness->pid, NULL, 0);
}

static bool reached_command(const struct witness *witness, int number, pid_t child)
{
    bool seen = false;
    /* A stopped witness would never answer. A second SIGCONT does the command no harm. */
    if (witness->pid < 0 || kill(witness->pid, SIGCONT) != 0 || number == SIGCONT)
        return false;
    if (send(witness->socket, &number, sizeof number, MSG_NOSIGNAL) < 0 ||
        recv(witness->socket, &seen, sizeof seen, 0) <= 0 || !seen)
        return false;
    take_signal(number, 0); /* the group's copy, if the first was for `record` alone */
    return getpgid(child) == getpgrp();
}

/* A terminal signals the whole foreground group, and a second Ctrl-C would make mpirun give up its ranks. Only a
 * hang-up goes to a session's leader alone. */
static bool needs_forwarding(const siginfo_t *signal, pid_t child)
{
    if (signal->si_code == SI_KERNEL)
        return signal->si_signo == SIGALRM || (signal->si_signo == SIGHUP && getsid(0) == getpid());
    return signal->si_pid != child;
}

/* The signal's number, 0 once the time is up, or -1. An `end_ns` of 0 is never. */
static int await_signal(const sigset_t *signals, uint64_t end_ns, siginfo_t *signal)
{
    if (!end_ns)
        return sigwaitinfo(signals, signal);
    lldiv_t left = lldiv((long long)(end_ns - sw_clock_read_ns(CLOCK_MONOTONIC)), 1000000000);
    return left.quot <= 0 && left.rem <= 0 ? 0 : sigtimedwait(signals, signal, &(struct timespec){left.quot, left.rem});
}

/* `record` while it stands in for the command. */
struct stand_in {
    sigset_t signals;
    struct inheritance inherited;
    struct witness witness;
};

static void step_in(struct stand_in *self)
{
    static const int awaited[] = {SIGCHLD, SIGHUP,  SIGINT,  SIGQUIT, SIGABRT, SIGUSR1,
                                  SIGUSR2, SIGALRM, SIGTERM, SIGXCPU, SIGURG,  SIGCONT};
    sigemptyset(&self->signals);
    for (size_t i = 0; i < SW_COUNT(awaited); i++)
        sigaddset(&self->signals, awaited[i]);
    sigprocmask(SIG_BLOCK, &self->signals, &self->inherited.mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &self->inherited.on_child);
    self->witness = summon_witness();
}

static void step_out(const struct stand_in *self)
{
    dismiss(&self->witness);
    while (sigtimedwait(&self->signals, NULL, &(struct timespec){0}) > 0) {
        /* These were meant for the command. */
    }
    restore(&self->inherited);
}

/* False if the time is up first. */
static bool attend(const struct stand_in *self, pid_t child, uint64_t end_ns, struct sw_lookout *lookout, int *status)
{
    /* Our own messages and files must not end us, and the command with us. It has its actions by now. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    while (waitpid(child, status, WNOHANG) == 0) {
        siginfo_t signal;
        uint64_t look_ns = lookout ? sw_lookout_step(lookout) : 0;
        bool looks_first = look_ns && (!end_ns || look_ns < end_ns);
        int number = await_signal(&self->signals, looks_first ? look_ns : end_ns, &signal);
        if (!number && !looks_first)
            return false;
        if (number > 0 && number != SIGCHLD && !reached_command(&self->witness, number, child) &&
            needs_forwarding(&signal, child))
            kill(child, number);
    }
    return true;
}

struct sw_error *sw_command_run(char **command, uint64_t patience_ns, struct sw_lookout *lookout, int *status,
                                pid_t *left)
{
    struct stand_in self;
    step_in(&self);
    uint64_t end_ns = patience_ns ? sw_clock_read_ns(CLOCK_MONOTONIC) + patience_ns : 0;
    pid_t child = spawn(command, &self.inherited, patience_ns);
    struct sw_error *error = child < 0 ? sw_error_new("%s: cannot run it: %s", command[0], strerror(errno)) : NULL;
    *left = error || attend(&self, child, end_ns, lookout, status) ? 0 : child;
    step_out(&self);
    return error;
}

void sw_command_await(pid_t child, int *status)
{
    struct stand_in self;
    step_in(&self);
    attend(&self, child, 0, NULL, status);
    step_out(&self);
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
