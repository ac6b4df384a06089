/* The shim's two hash tables, each against a plain array, and the lock for requests. */
#include "unit.h"

#include "record/pending.h"

#include <pthread.h>
#include <string.h>

enum { KEYS = 300, STEPS = 200000 };

TEST(the_map_agrees_with_an_array)
{
    struct ft_map map = {0};
    static void *expected[KEYS];
    uint64_t seed = 3;
    for (uintptr_t step = 1; step < STEPS; step++) {
        const uint64_t key = next_random(&seed) % KEYS;
        assert_ptr_equal(ft_map_get(&map, key << 12), expected[key]);
        if (next_random(&seed) % 2) {
            assert_true(ft_map_put(&map, key << 12, expected[key] = (void *)step));
        } else {
            assert_ptr_equal(ft_map_remove(&map, key << 12), expected[key]);
            expected[key] = NULL;
        }
    }
    ft_map_clear(&map);
}

static void post(struct ft_pending *pending, uint64_t key, uint64_t number)
{
    assert_non_null(ft_pending_add(pending, key, &(struct ft_span){.start_ns = number}, &(struct ft_transfer){0}));
}

TEST(requests_with_one_key_come_out_in_order)
{
    struct ft_pending pending = {0};
    static uint64_t posted[KEYS], taken[KEYS];
    uint64_t seed = 4;
    for (int step = 0; step < STEPS; step++) {
        const uint64_t key = next_random(&seed) % KEYS, choice = next_random(&seed) % 10;
        if (choice < 5) {
            post(&pending, key, posted[key]++);
        } else if (posted[key] == taken[key]) {
            assert_null(ft_pending_take(&pending, key));
        } else if (choice == 5) {
            ft_pending_undo(&pending, key);
            posted[key]--;
        } else {
            assert_int_equal(ft_pending_find(&pending, key)->start_ns, taken[key]);
            assert_int_equal(ft_pending_take(&pending, key)->start_ns, taken[key]++);
        }
    }
    ft_pending_clear(&pending);
}

static bool is_odd(struct ft_request *request, void *unused)
{
    (void)unused;
    return request->start_ns % 2;
}

TEST(a_sweep_keeps_the_rest_in_order)
{
    struct ft_pending pending = {0};
    for (uint64_t number = 0; number < 999; number++)
        post(&pending, number % 3, number);
    ft_pending_sweep(&pending, is_odd, NULL);
    for (uint64_t number = 0; number < 999; number += 2)
        assert_int_equal(ft_pending_take(&pending, number % 3)->start_ns, number);
    assert_int_equal(pending.count, 0);
    ft_pending_clear(&pending);
}

TEST(a_request_in_flight_takes_at_most_64_bytes)
{
    enum { REQUESTS = (1 << 19) + 1 }; /* just after the table has doubled */
    struct ft_pending pending = {0};
    for (uint64_t number = 0; number < REQUESTS; number++)
        post(&pending, number * 64, number);
    const size_t touched =
        pending.used * sizeof *pending.requests + (pending.bucket_mask + 1) * sizeof *pending.buckets;
    assert_in_range(touched, 1, 64 * (size_t)REQUESTS);
    ft_pending_clear(&pending);
}

enum { INCREMENTS = 20000 };

struct guarded {
    struct ft_biased_lock lock;
    volatile long count;
};

static void *increment(void *pointer)
{
    struct guarded *guarded = pointer;
    for (int i = 0; i < INCREMENTS; i++) {
        ft_biased_lock(&guarded->lock);
        guarded->count++;
        ft_biased_unlock(&guarded->lock);
    }
    return NULL;
}

TEST(a_biased_lock_excludes_while_it_is_being_revoked)
{
    ft_allow_bias();
    for (int round = 0; round < 300; round++) {
        struct guarded guarded = {0};
        increment(&guarded);
        assert_true(ft_is_biased_to_me(&guarded.lock));
        pthread_t rival;
        assert_int_equal(pthread_create(&rival, NULL, increment, &guarded), 0);
        int turns = 2;
        for (; !guarded.lock.revoked; turns++)
            increment(&guarded);
        pthread_join(rival, NULL);
        assert_int_equal(guarded.count, (long)turns * INCREMENTS);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_map_agrees_with_an_array),
        cmocka_unit_test(requests_with_one_key_come_out_in_order),
        cmocka_unit_test(a_biased_lock_excludes_while_it_is_being_revoked),
        cmocka_unit_test(a_sweep_keeps_the_rest_in_order),
        cmocka_unit_test(a_request_in_flight_takes_at_most_64_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
