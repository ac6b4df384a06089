#include "compare/budget.h"
#include "support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GError) error = NULL;
    AUTO(budget) budget = budget_parse("budget.ini", (const char *)data, size, &error);
    g_assert_true(budget ? !error : g_str_has_prefix(error->message, "budget.ini"));
    if (budget) {
        FOR_EACH(const struct budget_limit, limit, budget->limits)
            g_assert_true(limit->amount >= 0 && limit->line > 0);
    }
    return 0;
}
