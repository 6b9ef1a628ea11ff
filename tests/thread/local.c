// Goroutine-local storage.
#include "../support/goroutines.h"

static void count_destruction(void *counter) {
    ++*(atomic_int *)counter;
}

static const goro_local counted = {.destroy = count_destruction};
static const goro_local plain_keys[100];

static void keep_own_values(void) {
    char values[LENGTH(plain_keys)];
    for (size_t i = 0; i < LENGTH(plain_keys); i++) {
        CHECK_EQ(goro_local_get(&plain_keys[i]), NULL);
        CHECK_EQ(goro_local_set(&plain_keys[i], &values[i]), 0);
    }
    migrate();
    for (size_t i = 0; i < LENGTH(plain_keys); i++) {
        CHECK_EQ(goro_local_get(&plain_keys[i]), &values[i]);
    }
}
GORO_FUNC(keep_own_values);

TEST(values_follow_their_goroutine_and_are_never_inherited) {
    keep_own_values();
    for (int batch = 0; batch < 3; batch++) {
        for (int i = 0; i < 4; i++) {
            go(keep_own_values());
        }
        AWAIT(goro_count() == 1);
    }
}

static void set_in_turn(atomic_int *first, atomic_int *second) {
    CHECK_EQ(goro_local_set(&counted, first), 0);
    CHECK_EQ(goro_local_set(&counted, second), 0);
    CHECK_EQ(goro_local_get(&counted), second);
}
GORO_FUNC(set_in_turn, atomic_int *, atomic_int *);

TEST(only_the_last_value_is_destroyed_and_only_if_it_is_not_null) {
    atomic_int replaced = 0, last = 0;
    for (int i = 0; i < 100; i++) {
        go(set_in_turn(&replaced, &last));
        go(set_in_turn(&replaced, NULL));
    }
    AWAIT(goro_count() == 1);
    CHECK_EQ(replaced, 0);
    CHECK_EQ(last, 100);
}

static void wait_and_set_another(void *counter) {
    goro_sleep(GORO_US);
    CHECK_EQ(goro_local_set(&counted, counter), 0);
}

static const goro_local chained = {.destroy = wait_and_set_another};

static void *set_chained(void *counter) {
    CHECK_EQ(goro_local_get(&chained), NULL);
    CHECK_EQ(goro_local_set(&chained, counter), 0);
    return NULL;
}
GORO_FUNC(set_chained, void *);

TEST(a_destructor_may_wait_and_set_values) {
    atomic_int destroyed = 0;
    go(set_chained(&destroyed));
    AWAIT(goro_count() == 1);
    CHECK_EQ(destroyed, 1);
}

TEST_PLAIN_ONCE(a_plain_thread_has_its_own_values_until_it_exits) {
    static atomic_int destroyed, mine;
    set_chained(&mine);
    join_thread(start_thread(set_chained, &destroyed));
    CHECK_EQ(destroyed, 1);
    CHECK_EQ(mine, 0);
    CHECK_EQ(goro_local_get(&chained), &mine);
}
