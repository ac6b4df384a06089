#include "time/amounts.h"

void keep_first(GArray *sorted, guint limit, const void *item, GCompareFunc compare)
{
    const size_t size = g_array_get_element_size(sorted);
    guint place = sorted->len;
    while (place > 0 && compare(item, sorted->data + (place - 1) * size) < 0)
        place--;
    if (place == limit)
        return;
    g_array_insert_vals(sorted, place, item, 1);
    if (sorted->len > limit)
        g_array_set_size(sorted, limit);
}
