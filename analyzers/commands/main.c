#include "commands/command.h"

#include <errno.h>
#include <stdio.h>

static const struct command {
    const char *name, *summary;
    int (*run)(int argc, char **argv);
} commands[] = {
#define COMMAND_ENTRY(name, operands, summary) {#name, summary, command_##name},
    COMMANDS(COMMAND_ENTRY)};

static void print_usage(FILE *stream)
{
    fputs("Usage: fabtrace COMMAND [OPTION...] [TRACE]\n\n"
          "Explains which fabric an MPI job used, why, and where its time went.\n\nCommands:\n",
          stream);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        fprintf(stream, "  %-8s %s\n", commands[i].name, commands[i].summary);
    fputs("\nTRACE is a run's folder, a folder of runs, an LTTng output folder, a pack or a job id.\n"
          "Left out, it is FABTRACE_DIR, or ./fabtrace-traces. `fabtrace COMMAND --help` has the options.\n\n"
          "Example:\n  LD_PRELOAD=libfabtrace.so mpirun -n 4 ./app\n  fabtrace why\n  fabtrace time\n",
          stream);
}

static int dispatch(int argc, char **argv)
{
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_BAD_INPUT;
    }
    if (same_text(argv[1], "--help") || same_text(argv[1], "-h") || same_text(argv[1], "help")) {
        print_usage(stdout);
        return EXIT_DONE;
    }
    if (same_text(argv[1], "--version")) {
        printf("fabtrace %s (trace format %d)\n", FT_VERSION, FT_FORMAT_VERSION);
        return EXIT_DONE;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        if (same_text(argv[1], commands[i].name))
            return commands[i].run(argc - 1, argv + 1);
    }
    return command_refuse("there is no command \"%s\"; see fabtrace --help", argv[1]);
}

int main(int argc, char **argv)
{
    const int status = dispatch(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout))
        return command_refuse("cannot write the output: %s", g_strerror(errno));
    return status;
}
