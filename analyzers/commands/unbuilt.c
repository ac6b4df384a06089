#include "commands/command.h"

__attribute__((weak)) int command_run(int argc, char **argv)
{
    (void)argc;
    return command_refuse("%s is not built yet", argv[0]);
}

__attribute__((weak)) int command_list(int argc, char **argv)
{
    (void)argc;
    return command_refuse("%s is not built yet", argv[0]);
}
