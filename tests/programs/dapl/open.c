/* open [PROVIDER...]: opens the first of these that it can, or of all that are registered, and prints each result. */
#include <dat2/udat.h>
#include <stdbool.h>
#include <stdio.h>

enum { MAX_ENTRIES = 256, QUEUE_LENGTH = 8 };

static bool try_provider(char *name)
{
    DAT_EVD_HANDLE async = DAT_HANDLE_NULL;
    DAT_IA_HANDLE adapter;
    const DAT_RETURN result = dat_ia_open(name, QUEUE_LENGTH, &async, &adapter);
    printf("tried %s: %#x\n", name, result);
    return result == DAT_SUCCESS && dat_ia_close(adapter, DAT_CLOSE_ABRUPT_FLAG) == DAT_SUCCESS;
}

int main(int count, char **arguments)
{
    static DAT_PROVIDER_INFO entries[MAX_ENTRIES];
    DAT_PROVIDER_INFO *list[MAX_ENTRIES];
    DAT_COUNT registered = 0;
    for (int i = 0; i < MAX_ENTRIES; i++)
        list[i] = &entries[i];
    if (count == 1)
        dat_registry_list_providers(MAX_ENTRIES, &registered, list);
    for (int i = 0; i < registered; i++)
        if (try_provider(entries[i].ia_name))
            return 0;
    for (int i = 1; i < count; i++)
        if (try_provider(arguments[i]))
            return 0;
    return 1;
}
