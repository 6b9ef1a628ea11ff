// The program's own signal handlers and masks.
#include "../support/goroutines.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>

static atomic_int deliveries[NSIG];

static void count_delivery(int number) {
    deliveries[number]++;
}

static void count_with_details(int number, siginfo_t *info, void *context) {
    deliveries[number] += info->si_signo == number && context;
}

static void handle_with_details(int number, void (*handler)(int, siginfo_t *, void *)) {
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_RESTART};
    CHECK_EQ(sigaction(number, &action, NULL), 0);
}

static void finish_goroutines(void) {
    AWAIT(goro_count() == 0);
}

static void raise_and_check(int number) {
    int before = deliveries[number];
    CHECK_EQ(raise(number), 0);
    CHECK_EQ(deliveries[number], before + 1);
}
GORO_FUNC(raise_and_check, int);

static void raise_everywhere(int number) {
    go(raise_and_check(number));
    finish_goroutines();
    raise_and_check(number);
}

TEST_PLAIN_ONCE(handlers_run_in_goroutines_whenever_they_were_installed) {
    handle_with_details(SIGUSR1, count_with_details);
    raise_everywhere(SIGUSR1);
    handle_with_details(SIGUSR2, count_with_details);
    raise_everywhere(SIGUSR2);
}

GORO_FUNC(compute_for, goro_duration);

static void cause_preemption(void) {
    goro_maxprocs(1);
    for (int i = 0; i < 3; i++) {
        go(compute_for(30 * GORO_MS));
    }
    finish_goroutines();
}

TEST_PLAIN_ONCE(an_earlier_sigurg_handler_gets_its_own_signals_and_no_others) {
    handle_with_details(SIGURG, count_with_details);
    raise_everywhere(SIGURG);
    cause_preemption();
    CHECK_EQ(deliveries[SIGURG], 2);
}

TEST_PLAIN_ONCE(an_earlier_sigurg_handler_gets_the_signals_of_its_own_timer) {
    CHECK(signal(SIGURG, count_delivery) != SIG_ERR);
    raise_everywhere(SIGURG);
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGURG};
    CHECK_EQ(timer_create(CLOCK_MONOTONIC, &event, &timer), 0);
    CHECK_EQ(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL), 0);
    AWAIT(deliveries[SIGURG] == 3);
}

GORO_FUNC(raise, int);

TEST_PLAIN_ONCE(a_stray_sigurg_is_ignored_as_it_is_by_default) {
    go(raise(SIGURG));
    finish_goroutines();
    CHECK_EQ(raise(SIGURG), 0);
}

static void *forbidden_page(void) {
    void *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(page != MAP_FAILED);
    return page;
}

static void touch_forbidden_page(void) {
    *(volatile char *)forbidden_page() = 1;
}
GORO_FUNC(touch_forbidden_page);

static void allow_page(int number, siginfo_t *info, void *context) {
    count_with_details(number, info, context);
    mprotect(info->si_addr, 1, PROT_READ | PROT_WRITE);
}

TEST_PLAIN_ONCE(an_earlier_sigsegv_handler_may_repair_a_fault_and_resume) {
    handle_with_details(SIGSEGV, allow_page);
    for (int i = 0; i < 2; i++) {
        go(touch_forbidden_page());
        finish_goroutines();
        touch_forbidden_page();
    }
    CHECK_EQ(deliveries[SIGSEGV], 4);
}

static int call_in_goroutine(void *body) {
    ((void (*)(void))body)();
    return 0;
}

// A sanitizer installs a handler of its own.
static void run_with_default_sigsegv(void (*body)(void)) {
    CHECK(signal(SIGSEGV, SIG_DFL) != SIG_ERR);
    goro_run(call_in_goroutine, (void *)body);
}

static void raise_sigsegv(void) {
    raise(SIGSEGV);
}

CHILD_PLAIN(faults) {
    run_with_default_sigsegv(touch_forbidden_page);
}

CHILD_PLAIN(is_sent_sigsegv) {
    run_with_default_sigsegv(raise_sigsegv);
}

CHILD(is_terminated) {
    kill(getpid(), SIGTERM);
    goro_sleep(GORO_HOUR);
}

TEST_PLAIN_ONCE(signals_that_nobody_handles_kill_as_usual) {
    CHECK_EQ(RUN_CHILD(faults).status, 128 + SIGSEGV);
    CHECK_EQ(RUN_CHILD(is_sent_sigsegv).status, 128 + SIGSEGV);
    CHECK_EQ(RUN_CHILD(is_terminated).status, 128 + SIGTERM);
}

static void check_mask(void) {
    sigset_t mask;
    CHECK_EQ(pthread_sigmask(SIG_BLOCK, NULL, &mask), 0);
    CHECK(sigismember(&mask, SIGUSR1) && !sigismember(&mask, SIGUSR2));
}

static void check_mask_on_several_threads(void) {
    for (int i = 0; i < 5; i++) {
        check_mask();
        migrate();
    }
}
GORO_FUNC(check_mask_on_several_threads);

TEST_PLAIN(a_signal_blocked_before_the_start_is_left_for_sigwait) {
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGUSR1);
    CHECK_EQ(pthread_sigmask(SIG_SETMASK, &wanted, NULL), 0);
    go(check_mask_on_several_threads());
    finish_goroutines();
    check_mask();
    // Any thread that did not block it would take it, and the process would die.
    CHECK_EQ(kill(getpid(), SIGUSR1), 0);
    goro_sleep(2 * GORO_MS);
    CHECK_EQ(sigwaitinfo(&wanted, NULL), SIGUSR1);
}

static void exchange_until_signalled(int signals) {
    chan(int) c = goro_make(int, 0);
    goro_defer_release(c);
    for (int i = 0; deliveries[SIGALRM] < signals; i++) {
        go(goro_send(c, i));
        CHECK_EQ(goro_recv(c), i);
        if (i % 64 == 0) goro_sleep(10 * GORO_US);
    }
}
GORO_FUNC(exchange_until_signalled, int);

TEST_PLAIN(a_storm_of_signals_disturbs_no_goroutine) {
    handle_with_details(SIGALRM, count_with_details);
    for (int i = 0; i < 4; i++) {
        go(exchange_until_signalled(300));
    }
    // The runtime has started, so from here on its threads take every one.
    sigset_t alarm;
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    CHECK_EQ(pthread_sigmask(SIG_BLOCK, &alarm, NULL), 0);
    CHECK_EQ(setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL), 0);
    finish_goroutines();
}
