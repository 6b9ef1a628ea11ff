// Processor state that belongs to a goroutine and not to its thread.
#include "../support/goroutines.h"

#include <fenv.h>

static const int modes[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};

// On x86-64 the two types are rounded under different control registers.
struct thirds {
    double narrow[2];
    long double wide[2];
};

static __attribute__((noinline)) void divide(volatile struct thirds *thirds) {
    static volatile int numerators[] = {1, -1}, three = 3;
    for (int i = 0; i < 2; i++) {
        thirds->narrow[i] = (double)numerators[i] / three;
        thirds->wide[i] = (long double)numerators[i] / three;
    }
}

static void keep_rounding(int mode) {
    volatile struct thirds before, after;
    CHECK_EQ(fesetround(mode), 0);
    divide(&before);
    for (int step = 0; step < 60; step++) {
        if (step % 20 == 0) migrate();
        if (step % 10 == 0) goro_sleep(GORO_US);
        goro_yield();
        CHECK_EQ(fegetround(), mode);
        divide(&after);
        for (int i = 0; i < 2; i++) {
            CHECK(after.narrow[i] == before.narrow[i] && after.wide[i] == before.wide[i]);
        }
    }
}
GORO_FUNC(keep_rounding, int);

TEST(the_rounding_mode_stays_with_its_goroutine) {
    for (size_t i = 0; i < LENGTH(modes); i++) {
        go(keep_rounding(modes[i]));
    }
    AWAIT(goro_count() == 1);
    CHECK_EQ(fegetround(), FE_TONEAREST);
}

static void check_then_change_rounding(void) {
    CHECK_EQ(fegetround(), FE_TONEAREST);
    CHECK_EQ(fesetround(FE_UPWARD), 0);
}
GORO_FUNC(check_then_change_rounding);

TEST(a_finished_goroutine_does_not_pass_its_rounding_mode_on) {
    for (int i = 0; i < 1000; i++) {
        go(check_then_change_rounding());
    }
    AWAIT(goro_count() == 1);
    CHECK_EQ(fegetround(), FE_TONEAREST);
}

static void rest(void) {}

// Keeps more values alive across `pause` than there are registers that a call preserves.
static __attribute__((noinline)) double mix(uint64_t seed, void (*volatile pause)(void)) {
    uint64_t a = seed, b = a * 3, c = b * 5, d = c * 7, e = d * 9, f = e * 11, g = f * 13;
    uint64_t h = g * 15, j = h * 17, k = j * 19, l = k * 21;
    double p = (double)(seed % 1000), q = p + 1, r = p + 2, s = p + 3, t = p + 4, u = p + 5;
    double v = p + 6, w = p + 7;
    for (int i = 0; i < 100; i++) {
        pause();
        a += l, b ^= a, c += b, d ^= c, e += d, f ^= e, g += f, h ^= g, j += h, k ^= j, l += k;
        p += w / 8, q += p / 8, r += q / 8, s += r / 8, t += s / 8, u += t / 8, v += u / 8;
        w += v / 8;
    }
    return w + (double)(l >> 20);
}

static void mix_across_switches(uint64_t seed) {
    CHECK(mix(seed, goro_yield) == mix(seed, rest));
}
GORO_FUNC(mix_across_switches, uint64_t);

TEST(locals_in_registers_survive_a_switch) {
    for (int i = 0; i < 50; i++) {
        go(mix_across_switches(test_random()));
    }
    AWAIT(goro_count() == 1);
}
