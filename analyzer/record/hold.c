#include "record/hold.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "launch/launch.h"

#define HOLD ".hold"
#define RELEASED ".released"

/* A waiting job renews its file; an older one was left by a job that was killed. That leaves room for clocks to differ.
 */
enum { RENEWAL_S = 20, STALE_S = 120 };
/* Many ranks look less often, to spare the file server. */
enum { SHORTEST_PAUSE_MS = 50, LONGEST_PAUSE_MS = 2000, RANKS_A_MS = 2 };

static bool is_released(const char *directory, const char *released)
{
    /* NFS remembers that a name was missing until the directory is opened again. */
    int descriptor = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor >= 0)
        close(descriptor);
    return access(released, F_OK) == 0;
}

/* `is_first` says whether the file is new. */
static struct sw_error *renew(const char *hold, bool *is_first)
{
    int descriptor = open(hold, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    *is_first = descriptor >= 0;
    if (descriptor < 0 && errno != EEXIST)
        return sw_error_new("%s: cannot hold the job: %s", hold, strerror(errno));
    if (descriptor >= 0)
        close(descriptor);
    else
        utimensat(AT_FDCWD, hold, NULL, 0);
    return NULL;
}

static sigset_t ending_signals(void)
{
    static const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < SW_COUNT(numbers); i++) {
        struct sigaction action;
        if (sigaction(numbers[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&signals, numbers[i]);
    }
    return signals;
}

static struct sw_error *await(const char *directory, const char *hold, const char *released, const sigset_t *signals,
                              int *interruption)
{
    long pause_ms = SW_MIN(SHORTEST_PAUSE_MS + (long)sw_launch_size() / RANKS_A_MS, LONGEST_PAUSE_MS);
    const struct timespec pause = {pause_ms / 1000, pause_ms % 1000 * 1000000};
    for (long turn = 0; !*interruption && !is_released(directory, released); turn++) {
        bool is_first = false;
        if (turn % (RENEWAL_S * 1000L / pause_ms) == 0)
            SW_TRY(renew(hold, &is_first));
        if (is_first && turn == 0 && !is_released(directory, released))
            fprintf(stderr, "stallwatch: the job is held; start it with: stallwatch watch --release %s\n", directory);
        int number = sigtimedwait(signals, NULL, &pause);
        *interruption = SW_MAX(number, 0);
    }
    return NULL;
}

struct sw_error *sw_hold_wait(const struct sw_destination *destination, int *interruption)
{
    int stem = (int)sw_launch_stem(destination->prefix);
    SW_AUTOFREE char *hold = sw_format("%.*s" HOLD, stem, destination->prefix);
    SW_AUTOFREE char *released = sw_format("%.*s" RELEASED, stem, destination->prefix);
    sigset_t signals = ending_signals(), before;
    *interruption = 0;
    sigprocmask(SIG_BLOCK, &signals, &before);
    struct sw_error *error = await(destination->directory, hold, released, &signals, interruption);
    unlink(hold);
    if (!destination->shared)
        unlink(released);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return error;
}

static sw_paths list_holds(const char *directory)
{
    sw_paths paths = {0};
    DIR *listing = opendir(directory);
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (sw_has_suffix(entry->d_name, HOLD))
            *SW_PUSH(paths) = sw_format("%s/%s", directory, entry->d_name);
    if (listing)
        closedir(listing);
    return paths;
}

bool sw_hold_is_waiting(const char *directory)
{
    __attribute__((cleanup(sw_paths_release))) sw_paths holds = list_holds(directory);
    struct stat status;
    SW_EACH (hold, holds)
        if (stat(*hold, &status) == 0 && time(NULL) - status.st_mtime < STALE_S)
            return true;
    return false;
}

struct sw_error *sw_hold_release(const char *directory)
{
    __attribute__((cleanup(sw_paths_release))) sw_paths holds = list_holds(directory);
    SW_EACH (hold, holds) {
        SW_AUTOFREE char *released = sw_format("%.*s" RELEASED, (int)(strlen(*hold) - strlen(HOLD)), *hold);
        if (rename(*hold, released) != 0 && errno != ENOENT)
            return sw_error_new("%s: cannot release the job: %s", directory, strerror(errno));
    }
    return NULL;
}
