/* Numbers for people. */
#include "render/text.h"

#include <inttypes.h>
#include <math.h>

static const char *three_digits(double value, const char *unit)
{
    const double size = fabs(value);
    return intern_printf("%.*f %s", size < 9.995 ? 2 : size < 99.95 ? 1 : 0, value, unit);
}

const char *format_duration(double ns)
{
    const double size = fabs(ns);
    if (size < 999.5)
        return intern_printf("%.0f ns", ns);
    if (size < 999.5e3)
        return three_digits(ns / 1e3, "us");
    if (size < 999.5e6)
        return three_digits(ns / 1e6, "ms");
    if (size < 3600e9)
        return three_digits(ns / 1e9, "s");
    return three_digits(ns / 3600e9, "h");
}

const char *format_bytes(double bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    size_t unit = 0;
    for (; fabs(bytes) >= 1024 && unit + 1 < G_N_ELEMENTS(units); unit++)
        bytes /= 1024;
    const bool whole = !unit || bytes == floor(bytes) || fabs(bytes) >= 99.95;
    return intern_printf("%.*f %s", whole ? 0 : 1, bytes, units[unit]);
}

const char *format_count(uint64_t count)
{
    return count < 1000 ? intern_printf("%" PRIu64, count)
                        : intern_printf("%s,%03" PRIu64, format_count(count / 1000), count % 1000);
}

const char *format_plural(uint64_t count, const char *noun)
{
    const char *ending = count == 1 ? "" : g_str_has_suffix(noun, "s") || g_str_has_suffix(noun, "ch") ? "es" : "s";
    return intern_printf("%s %s%s", format_count(count), noun, ending);
}

const char *format_size_class(int size_class)
{
    if (size_class < 0)
        return "any";
    const uint64_t least = ft_size_class_min((unsigned)size_class), most = ft_size_class_max((unsigned)size_class);
    const char *upper = format_bytes((double)most);
    if (least == most)
        return upper;
    if (most < 1024)
        return intern_printf("%" PRIu64 "-%s", least, upper);
    const char *lower = format_bytes((double)(least < 1024 ? least : least - 1));
    const char *unit = strchr(lower, ' ');
    return intern_printf("%.*s-%s", (int)(g_str_has_suffix(upper, unit) ? (size_t)(unit - lower) : strlen(lower)),
                         lower, upper);
}

const char *format_date(uint64_t epoch_ns)
{
    g_autoptr(GDateTime) date = g_date_time_new_from_unix_utc((gint64)(epoch_ns / 1000000000));
    g_autofree char *text = g_date_time_format_iso8601(date);
    return intern(text);
}
