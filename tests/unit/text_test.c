#include "unit.h"

#include "render/text.h"
#include "trace/ranks.h"

#include <unistd.h>

TEST(interned_text_is_safe_to_print)
{
    assert_string_equal(intern("a\033[2Jb\xff\n\xe2\x80\xaez"), "a\uFFFD[2Jb\uFFFD \uFFFDz");
    assert_ptr_equal(intern("node1"), intern_printf("node%d", 1));
    assert_string_equal(intern_lines("a=1\nb=2"), "a=1\nb=2");
    assert_string_equal(intern("a=1\nb=2"), "a=1 b=2");
}

TEST(details_are_found_by_their_whole_key)
{
    const char *details = "name_x=1\nname=a=b\nmask=0xff\nname=\nerror=-61";
    assert_string_equal(detail(details, "name"), "a=b");
    assert_null(detail(details, "nam"));
    assert_int_equal(detail_number(details, "mask", 0), 255);
    assert_true(detail_number(details, "error", 0) == -61);
    assert_int_equal(detail_number(details, "name", 7), 7);
    assert_false(detail_is(details, "name", "a"));
    assert_string_equal(detail_next(&details, "name"), "a=b");
    assert_string_equal(detail_next(&details, "name"), "");
    assert_null(detail_next(&details, "name"));
}

TEST(ranks_agree_with_a_plain_set)
{
    enum { SIZE = 60 };
    uint64_t seed = 2;
    for (int round = 0; round < 200; round++) {
        struct ranks ranks = {0}, parsed = {0};
        bool members[SIZE + 4] = {false};
        for (int i = 0; i <= round % 20; i++) {
            const int first = (int)(next_random(&seed) % SIZE), last = first + (int)(next_random(&seed) % 4);
            ranks_add_range(&ranks, first, last);
            memset(members + first, true, (size_t)last + 1 - (size_t)first);
        }
        assert_true(ranks_parse(&parsed, ranks_text(&ranks), NULL));
        guint runs = 0;
        for (int rank = 0; rank < SIZE + 4; rank++) {
            assert_int_equal(ranks_contain(&parsed, rank), members[rank]);
            runs += members[rank] && (!rank || !members[rank - 1]);
        }
        assert_int_equal(ranks.ranges->len, runs);
        ranks_clear(&ranks);
        ranks_clear(&parsed);
    }
}

TEST(a_bad_list_of_ranks_is_refused)
{
    const char *const lists[] = {"", "3-1", "a", "1,,2", "-1", "99999999999"};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        struct ranks ranks = {0};
        assert_false(ranks_parse(&ranks, lists[i], NULL));
        ranks_clear(&ranks);
    }
}

TEST(numbers_have_units)
{
    assert_string_equal(format_duration(840), "840 ns");
    assert_string_equal(format_duration(999600), "1.00 ms");
    assert_string_equal(format_duration(312e9), "312 s");
    assert_string_equal(format_bytes(65536), "64 KiB");
    assert_string_equal(format_count(1002003), "1,002,003");
    assert_string_equal(format_plural(2, "process"), "2 processes");
    assert_string_equal(format_size_class((int)ft_size_class_of(8)), "5-8 B");
    assert_string_equal(format_size_class((int)ft_size_class_of(1024)), "513 B-1 KiB");
    assert_string_equal(format_size_class((int)ft_size_class_of(4096)), "2-4 KiB");
}

TEST(a_table_fits_the_width)
{
    AUTO(page) page = page_new(-1);
    page->width = 40;
    struct table *table = table_new("cwRr");
    table_row(table, "a_very_long_function_name", "one two three four five six", "dropped", "12");
    page_table(page, 2, table);
    assert_string_equal(page->text->str, "  a_very...on_name  one two three     12\n"
                                         "                    four five six\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(interned_text_is_safe_to_print),
        cmocka_unit_test(details_are_found_by_their_whole_key),
        cmocka_unit_test(ranks_agree_with_a_plain_set),
        cmocka_unit_test(a_bad_list_of_ranks_is_refused),
        cmocka_unit_test(numbers_have_units),
        cmocka_unit_test(a_table_fits_the_width),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
