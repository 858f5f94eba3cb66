/* Leads the collector through its ways to ask for memory, files and threads. Each scenario makes the same calls in
 * every run, prints a result and exits with 7. */
#include "../burn.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stallwatch/annotate.h>
#include <sys/wait.h>
#include <unistd.h>

static _Atomic long sum;

static void finish(void)
{
    printf("%ld\n", sum);
    exit(7);
}

/* More names, paths, depth and distinct events than the first pages of the collector's tables hold. */
static void serial(void)
{
    enum { NAMES = 300, VALUES = 9000 };
    char name[32];
    for (int i = 0; i < NAMES; i++) {
        snprintf(name, sizeof name, "region %d", i);
        errno = EDOM;
        stallwatch_region_begin(name);
        CHECK(errno == EDOM);
        for (int j = 0; i == NAMES - 1 && j < VALUES; j++)
            stallwatch_probe("value", j / 7.0);
    }
    for (int i = 0; i < NAMES; i++)
        stallwatch_region_end(NULL);
    finish();
}

static void *wait_for_ever(void *unused)
{
    for (sum++;;)
        pause();
    return unused;
}

static void sampled(void)
{
    pthread_t blocked;
    burn(30);
    int file = open("own.txt", O_RDWR | O_CREAT | O_TRUNC, 0666);
    CHECK(file == 3 && write(file, "text", 4) == 4 && close(file) == 0);
    work(60);
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    CHECK(waitpid(child, NULL, 0) == child && pthread_create(&blocked, NULL, wait_for_ever, NULL) == 0);
    while (!sum) {
    }
    finish();
}

static pthread_barrier_t barrier;
static pthread_key_t key;

static void check_value(void *value) { CHECK(value == &key); }

static void *meet(void *unused)
{
    CHECK(pthread_getspecific(key) == NULL);
    pthread_setspecific(key, &key);
    for (int round = 0; round < 10; round++, sum++)
        pthread_barrier_wait(&barrier);
    return unused;
}

static void *finish_last(void *main_thread)
{
    pthread_join((pthread_t)main_thread, NULL);
    printf("%ld\n", sum);
    return NULL;
}

/* It ends only if no thread of the collector outlives the program's. */
static void threads(void)
{
    enum { THREADS = 3 };
    pthread_t handles[THREADS];
    pthread_key_create(&key, check_value);
    pthread_barrier_init(&barrier, NULL, THREADS);
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&handles[i], NULL, meet, NULL) == 0);
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_join(handles[i], NULL) == 0);
    CHECK(pthread_create(&handles[0], NULL, finish_last, (void *)pthread_self()) == 0);
    pthread_exit(NULL);
}

static int gate[2];

static void wait_at_gate(int number) { CHECK(read(gate[0], &number, 1) == 0); }

static void *count(void *unused)
{
    sum++;
    return unused;
}

/* Many threads are about to begin at once, since a signal that waits for each holds it up. */
static void crowd(void)
{
    enum { THREADS = 70 };
    pthread_t handles[THREADS];
    pthread_attr_t attributes;
    sigset_t none, own;
    sigemptyset(&none);
    own = none;
    sigaddset(&own, SIGRTMIN);
    pthread_sigmask(SIG_BLOCK, &own, NULL);
    signal(SIGRTMIN, wait_at_gate);
    pthread_attr_init(&attributes);
    CHECK(pipe(gate) == 0 && pthread_attr_setsigmask_np(&attributes, &none) == 0);
    for (int i = 0; i < THREADS; i++)
        CHECK(kill(getpid(), SIGRTMIN) == 0 && pthread_create(&handles[i], &attributes, count, NULL) == 0);
    close(gate[1]);
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_join(handles[i], NULL) == 0);
    finish();
}

#ifdef _OPENMP
static void openmp(void)
{
    for (int round = 0; round < 2; round++) {
#pragma omp parallel num_threads(3)
        {
#pragma omp for schedule(dynamic)
            for (int i = 0; i < 9; i++)
                sum += i;
#pragma omp master
            for (int i = 0; i < 4; i++) {
#pragma omp task
                sum += i;
            }
#pragma omp barrier
        }
    }
    finish();
}
#else
#define openmp finish
#endif

/* Names as other compilers make them, and a function that cannot be traced. */
static FRAME void in_cxx(void) __asm__("_ZN3app4stepEv");
static FRAME void in_module(void) __asm__("__solver_MOD_step");
static FRAME void in_program(void) __asm__("MAIN__");
static FRAME void cold_part(void) __asm__("step.cold");

static void cold_part(void) { sum++; }

static void in_cxx(void) { cold_part(), sum++; }

static void in_module(void) { in_cxx(), sum++; }

static void in_program(void) { in_module(), sum++; }

static void *call_functions(void *unused)
{
    in_program();
    return unused;
}

static void functions(void)
{
    pthread_t handle;
    pthread_key_create(&key, check_value);
    call_functions(NULL);
    CHECK(pthread_create(&handle, NULL, call_functions, NULL) == 0 && pthread_join(handle, NULL) == 0);
    finish();
}

PLAIN_MAIN(S(serial), S(sampled), S(threads), S(crowd), {"openmp", openmp}, S(functions))
