#include "core/recorder.h"
#include "host/host.h"
#include "record/facts.h"

FT_EXPORT void fabtrace_doctor_note(const char *subject, const char *text)
{
    if (ft_start())
        ft_fact_value("doctor", subject, "%s", text);
    ft_host_refresh();
}
