/* Loaded into a native program with LD_PRELOAD. Variables turn its parts on, and preload.py says what each is for. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

typedef long long nanoseconds;
enum { SECOND = 1000000000, LONG_GAP = 50000, MARKS = 31, FRAMES = 128 };

static int (*real_clock)(clockid_t, struct timespec *);
static const char *programs, *counts;
static long long fair, marked, speed, timed_only;
static int stacks;
static long sampled, sampled_while_timed = -1; /* bytes in the file of stacks */
static __thread int is_main;

static nanoseconds now(clockid_t clock) {
  struct timespec time;
  real_clock(clock, &time);
  return (nanoseconds)time.tv_sec * SECOND + time.tv_nsec;
}

/* The last bytes of a small file, as text. */
static char *tail(const char *path, char *text, int size) {
  int file = open(path, O_RDONLY | O_CLOEXEC);
  lseek(file, 1 - size, SEEK_END);
  int length = read(file, text, size - 1);
  close(file);
  text[length > 0 ? length : 0] = 0;
  return text;
}

/* A clock that stands still while another program has the core. */

struct usage {
  nanoseconds clock, cpu, other_threads, queued;
  long sleeps;
};
static struct usage before;
static nanoseconds lost, latest, waits;

static struct usage used(void) {
  char text[80];
  struct rusage thread;
  struct usage usage = {0};
  getrusage(RUSAGE_THREAD, &thread);
  usage.sleeps = thread.ru_nvcsw;
  sscanf(tail("/proc/thread-self/schedstat", text, sizeof text), "%*s %lld", &usage.queued);
  usage.other_threads = now(CLOCK_PROCESS_CPUTIME_ID);
  usage.cpu = now(CLOCK_THREAD_CPUTIME_ID);
  usage.other_threads -= usage.cpu;
  /* An interrupt between the two readings makes it dip, and the rise after that would look like help. */
  if (usage.other_threads < before.other_threads) usage.other_threads = before.other_threads;
  usage.clock = now(CLOCK_MONOTONIC);
  return usage;
}

static nanoseconds fair_time(void) {
  nanoseconds time = now(CLOCK_MONOTONIC);
  if (!is_main) return time - lost;
  /* Asking the kernel is dear, and some benchmarks read the clock around each call. */
  if (time - before.clock > LONG_GAP) {
    struct usage usage = used();
    nanoseconds gap = usage.clock - before.clock, asking = usage.clock - time;
    int slept = usage.sleeps != before.sleeps, helped = usage.other_threads - before.other_threads > gap / 10;
    nanoseconds others = helped ? 0 : slept ? usage.queued - before.queued : gap - (usage.cpu - before.cpu);
    others -= asking > LONG_GAP ? asking : 0; /* it lost the core while asking */
    if (!marked) lost += asking + (others < 0 ? 0 : others < time - latest ? others : time - latest);
    waits += slept || helped;
    before = usage;
    time = usage.clock;
  }
  latest = time;
  return marked ? time - time % MARKS + waits % MARKS : time - lost;
}

/* A clock that counts instructions. callgrind writes its count to a new file, or zeroes it, before these two. */

__attribute__((noinline)) void benchwarden_dump(void) { __asm__ volatile("nop"); }
__attribute__((noinline)) void benchwarden_zero(void) { __asm__ volatile("nop; nop"); }

static nanoseconds instructions(void) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  static long long total, dumps;
  char path[4096], text[64];
  pthread_mutex_lock(&lock);
  benchwarden_dump();
  snprintf(path, sizeof path, "%s/%d.%lld", counts, getpid(), ++dumps);
  char *line = strstr(tail(path, text, sizeof text), "totals:");
  unlink(path);
  long long count = total += line ? atoll(line + strlen("totals:")) : 0;
  benchwarden_zero();
  pthread_mutex_unlock(&lock);
  return count;
}

int clock_gettime(clockid_t clock, struct timespec *time) {
  static nanoseconds starts[CLOCK_THREAD_CPUTIME_ID + 1];
  if (!real_clock) return syscall(SYS_clock_gettime, clock, time); /* another library's start-up came first */
  int is_timer = clock == CLOCK_MONOTONIC || clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID;
  if (is_timer && timed_only) sampled_while_timed = sampled;
  if (!is_timer || !(fair || marked || counts)) return real_clock(clock, time);
  nanoseconds value = counts ? instructions() : clock == CLOCK_MONOTONIC ? fair_time() : now(clock);
  if (speed > 1) {
    if (!starts[clock]) starts[clock] = value;
    value = starts[clock] + (value - starts[clock]) * speed;
  }
  *time = (struct timespec){value / SECOND, value % SECOND};
  return 0;
}

/* Rust seeds its hash maps from here, and a count should repeat. */
ssize_t getrandom(void *buffer, size_t size, unsigned flags) {
  static unsigned seed;
  if (!counts) return syscall(SYS_getrandom, buffer, size, flags);
  for (size_t index = 0; index < size; index++) ((char *)buffer)[index] = rand_r(&seed);
  return size;
}

/* The program and its libraries: a line for each, with the address that it was loaded at. */

static int note_program(struct dl_phdr_info *info, size_t size, void *file) {
  char path[4096];
  if (realpath(*info->dlpi_name ? info->dlpi_name : "/proc/self/exe", path))
    dprintf(*(int *)file, "%llu %s\n", (unsigned long long)info->dlpi_addr, path);
  return 0;
}

static int open_own(const char *folder, const char *suffix) {
  char path[4096];
  snprintf(path, sizeof path, "%s/%d.%s", folder, getpid(), suffix);
  return open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
}

static void note_programs(void) {
  if (!programs) return;
  int file = open_own(programs, "programs");
  dl_iterate_phdr(note_program, &file);
  close(file);
}

int dlclose(void *library) {
  note_programs();
  return ((int (*)(void *))dlsym(RTLD_NEXT, "dlclose"))(library);
}

/* Samples of the stack. Each is its addresses, innermost first, and then zero. */

static void take_sample(int signal) {
  if (timed_only && sampled_while_timed < 0) return;
  void *frames[FRAMES + 1];
  int depth = backtrace(frames, FRAMES);
  frames[depth] = 0;
  /* The first two are this function and the kernel's return from it. */
  if (depth > 2) __sync_fetch_and_add(&sampled, write(stacks, frames + 2, (depth - 1) * sizeof *frames));
}

static void start_sampling(clockid_t clock, long interval) {
  void *frame;
  timer_t timer;
  backtrace(&frame, 1); /* the first call loads a library, which a signal's handler must not do */
  stacks = open_own(programs, "stacks");
  sigaction(SIGPROF, &(struct sigaction){.sa_handler = take_sample, .sa_flags = SA_RESTART}, NULL);
  timer_create(clock, &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGPROF}, &timer);
  timer_settime(timer, 0, &(struct itimerspec){{0, interval}, {0, interval}}, NULL);
}

static long long number(const char *variable) { return getenv(variable) ? atoll(getenv(variable)) : 0; }

static void after_fork(void) { is_main = timed_only = 0; }

__attribute__((constructor)) static void start(void) {
  real_clock = dlsym(RTLD_NEXT, "clock_gettime");
  programs = getenv("BENCHWARDEN_PROGRAMS");
  counts = getenv("BENCHWARDEN_COUNTS");
  fair = number("BENCHWARDEN_FAIR");
  marked = number("BENCHWARDEN_MARKED");
  speed = number("BENCHWARDEN_SPEED");
  timed_only = number("BENCHWARDEN_TIMED_ONLY");
  is_main = 1;
  pthread_atfork(NULL, NULL, after_fork);
  before = used();
  latest = before.clock;
  note_programs();
  long interval = number("BENCHWARDEN_SAMPLE");
  if (interval) start_sampling(number("BENCHWARDEN_BY_CLOCK") ? CLOCK_MONOTONIC : CLOCK_PROCESS_CPUTIME_ID, interval);
}

__attribute__((destructor)) static void end(void) {
  note_programs();
  if (stacks && timed_only && sampled_while_timed >= 0) {
    signal(SIGPROF, SIG_IGN);
    ftruncate(stacks, sampled_while_timed);
  }
}
