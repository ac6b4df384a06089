#include "commands/command.h"

int command_time(int argc, char **argv)
{
    (void)argc;
    return command_refuse("%s is not built yet", argv[0]);
}
