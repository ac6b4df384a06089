#include "unit.h"

#include "trace/distribution.h"
#include "trace/streams.h"

#include <math.h>

TEST(numbers_come_first_so_that_rows_match_their_structs)
{
    for (unsigned id = 0; id < FT_EVENT_IDS; id++) {
        const struct ft_event_class *class = ft_event_class(id);
        size_t end = 0;
        for (size_t i = 0; class && i < class->field_count; i++) {
            const struct ft_field *field = &class->fields[i];
            if (!field->size)
                continue;
            assert_true(i == 0 || field[-1].size);
            assert_int_equal(field->offset, ft_align(end, field->size));
            end = (size_t)field->offset + field->size;
        }
    }
}

static GByteArray *stream_with_a_failure(void)
{
    static const uint64_t stack[] = {1, UINT64_MAX, 3};
    struct ft_record record = {.header = {.timestamp = 7, .id = FT_EVENT_leave, .thread = 2}};
    record.event.leave = (struct ft_event_leave){9, -61, 4, 1, "FI_ENODATA", NULL, "a=b\nc=d", {stack, 3}};
    GByteArray *stream = profile_stream_new(1);
    profile_stream_append(stream, &record);
    return stream;
}

TEST(an_event_decodes_as_it_was_encoded)
{
    g_autoptr(GByteArray) stream = stream_with_a_failure();
    size_t offset = sizeof(struct ft_packet_header);
    struct ft_record record;
    assert_int_equal(ft_decode_next((char *)stream->data, stream->len, &offset, &record), FT_DECODED);
    assert_int_equal(record.header.thread, 2);
    assert_true(record.event.leave.code == -61);
    assert_string_equal(record.event.leave.error, "FI_ENODATA");
    assert_string_equal(record.event.leave.message, "");
    assert_string_equal(record.event.leave.details, "a=b\nc=d");
    assert_int_equal(record.event.leave.stack.length, 3);
    assert_true(record.event.leave.stack.items[1] == UINT64_MAX);
    assert_int_equal(ft_decode_next((char *)stream->data, stream->len, &offset, &record), FT_DECODED_END);
}

TEST(every_cut_through_an_event_is_damage)
{
    g_autoptr(GByteArray) stream = stream_with_a_failure();
    for (size_t size = sizeof(struct ft_packet_header) + 1; size < stream->len; size++) {
        g_autofree char *cut = g_memdup2(stream->data, size);
        size_t offset = sizeof(struct ft_packet_header);
        struct ft_record record;
        assert_int_equal(ft_decode_next(cut, size, &offset, &record), FT_DECODED_DAMAGE);
    }
}

TEST(a_duration_comes_back_within_three_percent)
{
    uint64_t seed = 1;
    for (int i = 0; i < 100000; i++) {
        const uint64_t ns = next_random(&seed) >> (20 + i % 44);
        const unsigned bucket = ft_bucket_of(ns);
        assert_in_range(ns, ft_bucket_start(bucket), ft_bucket_start(bucket + 1) - 1);
        struct distribution one = {0};
        distribution_add(&one, bucket, 1);
        assert_true(fabs((double)distribution_quantile(&one, 0.5) - (double)ns) <= 0.0313 * (double)ns);
        distribution_clear(&one);
    }
    assert_int_equal(ft_bucket_of(UINT64_MAX), FT_BUCKETS - 1);
}

TEST(quantiles_are_those_of_the_nearest_rank)
{
    struct distribution fast = {0}, all = {0};
    distribution_add(&all, ft_bucket_of(1 << 20), 1);
    distribution_add(&fast, ft_bucket_of(10), 99);
    distribution_merge(&all, &fast);
    assert_int_equal(distribution_quantile(&all, 0.99), 10);
    assert_int_equal(ft_bucket_of(distribution_quantile(&all, 0.999)), ft_bucket_of(1 << 20));
    distribution_clear(&fast);
    distribution_clear(&all);
}

TEST(a_size_lies_in_its_class)
{
    for (uint64_t bytes = 0; bytes < 5000; bytes++) {
        const unsigned size_class = ft_size_class_of(bytes);
        assert_in_range(bytes, ft_size_class_min(size_class), ft_size_class_max(size_class));
    }
    assert_int_equal(ft_size_class_max(ft_size_class_of(1 << 20)), 1 << 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_come_first_so_that_rows_match_their_structs),
        cmocka_unit_test(an_event_decodes_as_it_was_encoded),
        cmocka_unit_test(every_cut_through_an_event_is_damage),
        cmocka_unit_test(a_duration_comes_back_within_three_percent),
        cmocka_unit_test(quantiles_are_those_of_the_nearest_rank),
        cmocka_unit_test(a_size_lies_in_its_class),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
