/* Programs that write much, live long or shut themselves in. The second argument is a number for the scenario. */
#include "../burn.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stallwatch/annotate.h>
#include <sys/resource.h>
#include <unistd.h>

#ifdef WITH_MPI
#include <mpi.h>
#endif

static long amount;

static long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

/* Each takes about ten bytes of the trace. */
static void noise(long count)
{
    for (long i = 0; i < count; i++)
        stallwatch_probe("noise", drand48());
}

static void step(long count)
{
    noise(count);
#ifdef WITH_MPI
    MPI_Barrier(MPI_COMM_WORLD);
#endif
}

static void flood(void)
{
    for (long done = 0; done < amount; done += 1000)
        step(1000);
    puts("done");
}

/* It goes on until there is a file "go". */
static void flood_and_wait(void)
{
    flood();
    while (access("go", F_OK) != 0)
        work(20);
}

/* For `amount` milliseconds. */
static void trickle(void)
{
    for (long ms = 0; ms < amount; ms += 20, work(20))
        step(100);
}

static void *wait_for_ever(void *unused)
{
    for (;;)
        pause();
    return unused;
}

/* Marks the time in the trace and then on the standard output, until it is killed. */
static void tick(void (*pass_time)(void))
{
    for (long number = 1;; number++) {
        stallwatch_probe("tick", (double)number);
        step(number % 8 ? 0 : 300);
        dprintf(STDOUT_FILENO, "%d %ld %ld\n", (int)getpid(), number, now_ns());
        pass_time();
    }
}

static void nap(void) { work((int)amount); }

static void compute(void) { burn(amount); }

/* No traced call and no sample falls in it. */
static void block(void) { select(0, NULL, NULL, NULL, &(struct timeval){0, amount * 1000}); }

static void tick_asleep(void) { tick(nap); }

static void tick_busy(void) { tick(compute); }

static void tick_threaded(void)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, wait_for_ever, NULL) == 0);
    tick(block);
}

static void *return_at_once(void *unused) { return unused; }

static long resident_kb(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

/* Prints how much memory the second half of the threads has added. */
static void many_threads(void)
{
    long half_way = 0;
    for (long i = 0; i < amount; i++) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, return_at_once, NULL) == 0 && pthread_join(thread, NULL) == 0);
        half_way = i == amount / 2 ? resident_kb() : half_way;
    }
    printf("%ld\n", resident_kb() - half_way);
}

static FRAME void shut_in(void)
{
    work(100);
    flood();
}

static void change_root(void)
{
    CHECK(chroot("jail") == 0 && chdir("/") == 0);
    shut_in();
}

static void change_user(void)
{
    CHECK(setuid(65534) == 0);
    shut_in();
}

static void use_all_descriptors(void)
{
    while (open("/dev/null", O_RDONLY) >= 0) {
    }
    puts("done");
}

int main(int argc, char **argv)
{
    CHECK(argc > 2);
    amount = strtol(argv[2], NULL, 10);
#ifdef WITH_MPI
    MPI_Init(NULL, NULL);
#endif
    run_scenario((struct scenario[]){S(flood),
                                     S(flood_and_wait),
                                     S(trickle),
                                     S(tick_asleep),
                                     S(tick_busy),
                                     S(tick_threaded),
                                     S(many_threads),
                                     S(change_root),
                                     S(change_user),
                                     S(use_all_descriptors),
                                     {0}},
                 argv[1]);
#ifdef WITH_MPI
    MPI_Finalize();
#endif
    return 0;
}
