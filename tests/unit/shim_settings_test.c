#include "unit.h"

#include "core/settings.h"
#include "record/secrets.h"
#include "vocabulary.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct ft_settings *with(const char *name, const char *value)
{
    static struct ft_settings settings;
    setenv(name, value, 1);
    ft_settings_read(&settings, getenv);
    unsetenv(name);
    return &settings;
}

TEST(values_may_be_typed_loosely)
{
    assert_true(with("FABTRACE_MODE", " Full\r")->full);
    assert_int_equal(with("FABTRACE_MODE", "OFF")->layers, 0);
    assert_int_equal(with("FABTRACE_LAYERS", "MPI, verbs,")->layers,
                     FT_LAYER_BIT(FT_LAYER_MPI) | FT_LAYER_BIT(FT_LAYER_VERBS) | FT_LAYER_BIT(FT_LAYER_SYSTEM));
    assert_int_equal(with("FABTRACE_MAX_SIZE", "1.5 gb")->max_size, 3 << 29);
    assert_int_equal(with("FABTRACE_MAX_SIZE", "64KiB")->max_size, 64 << 10);
    assert_int_equal(with("FABTRACE_MAX_SIZE", "4096")->max_size, 4096);
    assert_string_equal(with("FABTRACE_MAX_SIZE", "")->complaint, "");
}

TEST(a_bad_value_is_named_and_the_default_stands)
{
    const char *const sizes[] = {"lots", "-1", "5X", "1e99", "G", "99999999999T"};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        const struct ft_settings *settings = with("FABTRACE_MAX_SIZE", sizes[i]);
        assert_int_equal(settings->max_size, 1 << 30);
        assert_non_null(strstr(settings->complaint, sizes[i]));
    }
    assert_false(with("FABTRACE_MODE", "fully")->full);
    assert_non_null(strstr(with("FABTRACE_MODE", "fully")->complaint, "FABTRACE_MODE=fully"));
    assert_int_equal(with("FABTRACE_LAYERS", "mip")->layers, FT_LAYER_BIT(FT_LAYER_COUNT) - 1);
}

static bool is_secret(const char *name)
{
    return ft_is_secret_name(name, strlen(name));
}

TEST(secrets_are_told_by_name)
{
    const char *const secret[] = {"FI_AUTH_KEY",
                                  "NCCL_Token",
                                  "OMPI_MCA_orte_hnp_uri",
                                  "PMIX_SERVER_URI21",
                                  "OMPI_ARGV",
                                  "OMPI_MCA_orte_precondition_transports",
                                  "OMPI_MCA_mca_base_env_list",
                                  "APP_APPKEY"};
    for (size_t i = 0; i < sizeof secret / sizeof *secret; i++)
        assert_true(is_secret(secret[i]));
    assert_false(is_secret("UCX_IB_PKEY"));
    assert_false(is_secret("FI_PROVIDER"));
    assert_false(is_secret("UCX_SECURITY_URING"));
}

TEST(log_lines_lose_secret_values)
{
    setenv("SOME_PASSWORD", "hunter2!", 1);
    ft_learn_secrets();
    char line[128];
    ft_copy_redacted(line, sizeof line,
                     "read hunter2! and auth_key=abc, MY_TOKEN = \"x y\" but pkey=0xffff; rkey: failed");
    assert_string_equal(line, "read ******** and auth_key=**** MY_TOKEN = \"***\" but pkey=0xffff; rkey: failed");
}

TEST(no_part_of_a_secret_is_left)
{
    enum { OTHER_SECRETS = 200 };
    for (int i = 0; i < OTHER_SECRETS; i++) {
        char name[32];
        snprintf(name, sizeof name, "TOKEN_%d", i);
        setenv(name, "unrelated", 1);
    }
    setenv("AUTH_USER", "someone", 1);
    setenv("AUTH_PAIR", "someone/swordfish", 1);
    ft_learn_secrets();
    char line[sizeof "as someone/swordfish."];
    ft_copy_redacted(line, sizeof line, "as someone/swordfish.");
    assert_string_equal(line, "as *****************.");
    ft_copy_redacted(line, sizeof "as someone/sword", "as someone/swordfish.");
    assert_string_equal(line, "as *************");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_may_be_typed_loosely), cmocka_unit_test(a_bad_value_is_named_and_the_default_stands),
        cmocka_unit_test(secrets_are_told_by_name),    cmocka_unit_test(log_lines_lose_secret_values),
        cmocka_unit_test(no_part_of_a_secret_is_left),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
