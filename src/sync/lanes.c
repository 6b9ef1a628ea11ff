// Opening, gathering and closing lanes. Each read lock in a lane earns its lock a credit, and each
// gathering costs some. A lock that runs out closes its lanes, and waits longer to open them again.
#include "sync/lanes.h"

enum {
    ASKING_COST = 48, // for each thread that is asked
    FENCE_COST = 1024,
    MOST_CREDIT = 8 * FENCE_COST,
    // The first lane opens after the word has ripened twice, times four for each setback.
    MOST_LANE_SETBACKS = CHECKED ? 0 : 5,
    // A thread that is busy reading answers sooner than this, and far sooner than the fence ends.
    PATIENT_STEPS = CHECKED ? 4 : 48,
};

// Returns the first open lane after `number`, or 0.
static unsigned next_lane(const struct rwmutex *state, unsigned number) {
    for (number++; number <= LAST_LANE; number = (number | 63) + 1) {
        uint64_t lanes = peek(state->open_lanes[number / 64]) >> number % 64;
        if (lanes) return number + (unsigned)__builtin_ctzll(lanes);
    }
    return 0;
}

#define FOR_EACH_OPEN_LANE(number, state) \
    for (unsigned number = 0; ((number) = next_lane(state, number));)

static void flip_lane(goro_rwmutex *lock, unsigned number) {
    uint64_t *lanes = lane_word(lock, number);
    __atomic_store_n(lanes, peek(*lanes) ^ lane_bit(number), __ATOMIC_RELAXED);
}

static void note_lanes_in_word(struct rwmutex *state) {
    unsigned first = next_lane(state, 0);
    uint64_t lanes = first && next_lane(state, first) ? RWMUTEX_LANES : first * RWMUTEX_LANE;
    word_change(&state->writers.word, RWMUTEX_LANES, lanes);
}

void goro__open_lane(goro_rwmutex *lock) {
    if (!peek(goro__settings.has_heavy_fence)) return;
    goro__take_lane();
    struct machine *m = enter();
    struct goro__seat *seat = own_seat(lock);
    struct lock_word *word = rwmutex_word(lock);
    if (seat && !lane_is_open(seat, lock)) {
        word_seize(m, word);
        if (!(word_read(word) & WORD_LOCKED)) {
            if (peek(seat->lock) == lock) __atomic_store_n(&seat->lock, NULL, __ATOMIC_RELEASE);
            come_back(seat);
            __atomic_store_n(&seat->reads_seen, peek(seat->reads) - 1, __ATOMIC_RELAXED);
            flip_lane(lock, lane_number(seat));
            note_lanes_in_word(rwmutex_of(lock));
            rwmutex_settle(lock);
        }
        word_let_go(m, word);
    }
    leave(m);
}

static inline bool harvest_step(uint64_t *bits, const void *none) {
    (void)none;
    if (!(*bits & RWMUTEX_RIPE)) return false;
    *bits &= ~(uint64_t)RWMUTEX_READS;
    return true;
}

static bool has_waited_enough(struct rwmutex *state) {
    unsigned ripenings = load_relaxed(&state->ripenings) + 1U;
    bool enough = ripenings >= 2U << 2 * load_relaxed(&state->setbacks);
    store_relaxed(&state->ripenings, (uint16_t)(enough ? 0 : ripenings));
    return enough;
}

void goro__consider_lane(goro_rwmutex *lock) {
    struct lock_word *word = rwmutex_word(lock);
    uint64_t bits = word_read(word);
    if (!lane_is_open(own_seat(lock), lock) && word_step_if_open(word, bits, harvest_step, NULL) &&
        (bits & RWMUTEX_LANES || has_waited_enough(rwmutex_of(lock)))) {
        goro__open_lane(lock);
    }
}

static struct goro__seat *seat_at(unsigned number, const goro_rwmutex *lock) {
    return goro__seat_in(goro__lanes[number], lock);
}

// Returns the cost.
static int move_seats(goro_rwmutex *lock) {
    struct rwmutex *state = rwmutex_of(lock);
    const struct goro__seat *own = own_seat(lock);
    uint32_t asked[LAST_LANE + 1];
    atomic_thread_fence(memory_order_seq_cst); // pairs with the one in goro__seat_reply
    FOR_EACH_OPEN_LANE(number, state) {
        asked[number] = goro__seat_ask(seat_at(number, lock));
    }
    int cost = 0, patience = PATIENT_STEPS;
    bool fenced = false;
    FOR_EACH_OPEN_LANE(number, state) {
        struct goro__seat *seat = seat_at(number, lock);
        if (seat != own) {
            cost += ASKING_COST;
            for (; patience > 0 && !seat_has_answered(seat, asked[number]); patience--) {
                cpu_relax();
            }
        }
        if (seat_has_answered(seat, asked[number])) continue;
        if (seat != own && !fenced) {
            goro__heavy_fence();
            fenced = true;
            cost += FENCE_COST;
        }
        if (goro__seat_move(seat, asked[number], lock)) {
            add_unshared(&state->writers.word.bits, WORD_ONE);
        }
    }
    return cost;
}

// Returns the read locks that lanes have had since they were last gathered. Closes those with none.
static int count_reads(goro_rwmutex *lock) {
    int total = 0;
    FOR_EACH_OPEN_LANE(number, rwmutex_of(lock)) {
        struct goro__seat *seat = seat_at(number, lock);
        uint32_t reads = peek(seat->reads), fresh = reads - peek(seat->reads_seen);
        if (fresh) {
            __atomic_store_n(&seat->reads_seen, reads, __ATOMIC_RELAXED);
            total += fresh < MOST_CREDIT ? (int)fresh : MOST_CREDIT;
        } else {
            flip_lane(lock, number);
        }
    }
    return total;
}

void goro__gather_readers(goro_rwmutex *lock) {
    struct rwmutex *state = rwmutex_of(lock);
    if (!(word_read(&state->writers.word) & RWMUTEX_LANES)) return;
    state->credit -= move_seats(lock);
    state->credit += count_reads(lock);
    uint8_t setbacks = load_relaxed(&state->setbacks);
    if (state->credit >= MOST_CREDIT) {
        state->credit = MOST_CREDIT;
        if (setbacks > 0) setbacks--;
    } else if (state->credit < 0) {
        state->credit = 0;
        setbacks = (uint8_t)earlier(setbacks + 1, MOST_LANE_SETBACKS);
        FOR_EACH_OPEN_LANE(number, state) {
            flip_lane(lock, number);
        }
    }
    store_relaxed(&state->setbacks, setbacks);
    note_lanes_in_word(state);
}
