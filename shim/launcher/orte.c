/*
 * Open MPI up to 4 forwards only the variables that the user names: with -x, in a tuning file or in mca_base_env_list,
 * and it refuses a job that mixes the last way with the others. Which is in use is known only once mpirun has read its
 * options and files. It then asks for the tuning file's variables, and that is where ours are added.
 */
#include "core/symbols.h"
#include "launcher/forward.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ENV_LIST "OMPI_MCA_mca_base_env_list"

static const struct ft_library opal = {FT_LAYER_SYSTEM, {"libopen-pal.so.40", "libopen-pal.so.20"}};

int mca_base_var_process_env_list_from_file(char ***assignments);
FT_INTERPOSE(opal, mca_base_var_process_env_list_from_file);

/* `assignments` ends in NULL, or is NULL. A name that the tuning file sets keeps that value. */
static void add_assignment(char ***assignments, const char *entry)
{
    size_t count = 0;
    for (; *assignments && (*assignments)[count]; count++)
        if (strncmp((*assignments)[count], entry, strcspn(entry, "=") + 1) == 0)
            return;
    char **longer = realloc(*assignments, (count + 2) * sizeof *longer);
    if (!longer)
        return;
    longer[count] = strdup(entry);
    longer[count + 1] = NULL;
    *assignments = longer;
}

FT_EXPORT int mca_base_var_process_env_list_from_file(char ***assignments)
{
    const int result = FT_NEXT(mca_base_var_process_env_list_from_file)(assignments);
    if (result != 0 || !ft_is_forwarding())
        return result;

    const char *users_list = getenv(ENV_LIST);
    if (users_list) {
        const char *separator = getenv(ENV_LIST "_delimiter");
        ft_set_variable(ENV_LIST, ft_with_forwarded(users_list, separator && *separator ? *separator : ';'));
        return result;
    }
    for (char **entry = environ; *entry; entry++)
        if (ft_is_forwarded(*entry))
            add_assignment(assignments, *entry);
    return result;
}
