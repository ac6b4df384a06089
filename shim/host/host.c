#include "host/host.h"

void ft_host_refresh(void)
{
}

void ft_host_note_libraries(void)
{
}

void ft_host_note_load_failure(const char *error)
{
    (void)error;
}
