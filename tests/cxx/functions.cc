// C++ has none of the macros, and calls the functions under them.
#include "support.h"

#include <memory>

TEST(lambdas_exchange_values_over_a_channel) {
    void *numbers = goro_chan_new(sizeof(int), alignof(int), 0);
    goro_wg group = {};
    spawn(&group, [=] {
        for (int number = 1; number <= 100; number++) {
            goro_chan_send(numbers, &number);
        }
        goro_chan_close(numbers);
    });
    int sum = 0;
    for (int number; goro_chan_recv(numbers, &number);) {
        sum += number;
    }
    goro_wg_wait(&group);
    goro_object_release(numbers);
    CHECK_EQ(sum, 5050);
}

TEST_PLAIN(a_mutex_guards_what_lambdas_have_captured) {
    auto count = std::make_shared<int>(0);
    goro_mutex mutex = {};
    goro_wg group = {};
    for (int i = 0; i < 50; i++) {
        spawn(&group, [count, &mutex] {
            goro_mutex_lock(&mutex);
            int seen = *count;
            goro_yield();
            *count = seen + 1;
            goro_mutex_unlock(&mutex);
        });
    }
    goro_wg_wait(&group);
    CHECK_EQ(*count, 50);
}

TEST(errno_follows_a_goroutine_in_cxx_too) {
    errno = EDOM;
    goro_sleep(GORO_US);
    change_thread();
    CHECK_EQ(errno, EDOM);
}
