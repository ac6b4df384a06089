#include "layers/mpi/errors.h"

#include "core/recorder.h"
#include "core/text.h"
#include "launcher/launch.h"
#include "record/call.h"
#include "record/journal.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* An MPICH code is its class in these bits, and above them the way to its text. */
enum { MPICH_CLASS_MASK = 0x7F, MPICH_ERR_IN_STATUS = 17, UNKNOWN_CLASS = -1 };

/* Stands for a call that has no wrapper, and for MPI_Init and MPI_Finalize, whose own records stay open. */
static struct ft_op fatal_op = FT_OP(MPI, OTHER, "MPI_ERRORS_ARE_FATAL");

FT_THREAD_LOCAL int mpi_handled_code;
atomic_int mpi_launcher_descriptor = -1;

/* The error classes of MPI-1, with their numbers in MPICH and in the others. */
static const struct {
    char name[20];
    uint8_t mpich, others;
} error_classes[] = {
    {"MPI_ERR_BUFFER", 1, 1},   {"MPI_ERR_COUNT", 2, 2},       {"MPI_ERR_TYPE", 3, 3},       {"MPI_ERR_TAG", 4, 4},
    {"MPI_ERR_COMM", 5, 5},     {"MPI_ERR_RANK", 6, 6},        {"MPI_ERR_REQUEST", 19, 7},   {"MPI_ERR_ROOT", 7, 8},
    {"MPI_ERR_GROUP", 8, 9},    {"MPI_ERR_OP", 9, 10},         {"MPI_ERR_TOPOLOGY", 10, 11}, {"MPI_ERR_DIMS", 11, 12},
    {"MPI_ERR_ARG", 12, 13},    {"MPI_ERR_UNKNOWN", 13, 14},   {"MPI_ERR_TRUNCATE", 14, 15}, {"MPI_ERR_OTHER", 15, 16},
    {"MPI_ERR_INTERN", 16, 17}, {"MPI_ERR_IN_STATUS", 17, 18}, {"MPI_ERR_PENDING", 18, 19},
};

static int class_number(size_t index)
{
    return mpi_abi.family == MPI_FAMILY_MPICH ? error_classes[index].mpich : error_classes[index].others;
}

const char *mpi_describe_error(int code, int *error_class, char message[MPI_ERROR_TEXT_SIZE])
{
    int length = 0;
    *error_class = mpi_abi.family == MPI_FAMILY_MPICH ? code & MPICH_CLASS_MASK : code;
    message[0] = '\0';
    if (mpi_is_traced()) {
        mpi_abi.Error_class(code, error_class);
        mpi_abi.Error_string(code, message, &length);
    } else if (mpi_abi.family != MPI_FAMILY_MPICH) {
        return "MPI error";
    }
    for (size_t i = 0; i < FT_COUNT(error_classes); i++)
        if (*error_class == class_number(i))
            return error_classes[i].name;
    return "MPI error";
}

void mpi_report_error(const struct mpi_call *call, int code)
{
    const bool is_recorded = code == mpi_handled_code;
    mpi_handled_code = 0;
    if (is_recorded)
        return;
    FT_KEEP_ERRNO;
    int error_class;
    char message[MPI_ERROR_TEXT_SIZE];
    const char *name = mpi_describe_error(code, &error_class, message);
    ft_report_failure(&call->function->op, mpi_site(call), error_class, name, message, NULL);
}

struct ft_op *mpi_current_op(void)
{
    if (!ft_inside(FT_LAYER_MPI) || ft_enclosing() & FT_IN_CONTROL_CALL)
        return NULL;
    struct ft_op *op = ft_op_with_id(ft_current_thread->row->op);
    return op->layer == FT_LAYER_MPI ? op : NULL;
}

static void report_current(int error_class, const char *name, const char *message)
{
    struct ft_op *op = mpi_current_op();
    if (!op) {
        ft_report_failure(&fatal_op, 0, error_class, name, message, NULL);
        return;
    }
    /* It is the failure of that call, not of one inside it. */
    struct ft_thread *thread = ft_current_thread;
    const ft_nesting nesting = thread->nesting;
    thread->nesting = 0;
    ft_report_failure(op, thread->row->site, error_class, name, message, NULL);
    thread->nesting = nesting;
}

void mpi_report_current_error(int code)
{
    FT_KEEP_ERRNO;
    int error_class;
    char message[MPI_ERROR_TEXT_SIZE];
    const char *name = mpi_describe_error(code, &error_class, message);
    report_current(error_class, name, message);
}

/* It has a line such as "*** MPI_ERR_TRUNCATE: message truncated". */
void mpi_report_fatal_text(const char *text)
{
    const char *line = strstr(text, "*** MPI_ERR_");
    char name[48], message[MPI_ERROR_TEXT_SIZE] = "";
    if (!line || sscanf(line, "*** %47[A-Z_]: %1023[^\n]", name, message) < 1)
        return;
    int error_class = UNKNOWN_CLASS;
    for (size_t i = 0; i < FT_COUNT(error_classes); i++)
        if (strcmp(name, error_classes[i].name) == 0)
            error_class = class_number(i);
    report_current(error_class, name, message);
}

void mpi_watch_launcher(bool wanted)
{
    mpi_launcher_descriptor = wanted && mpi_abi.family != MPI_FAMILY_OPEN_MPI ? ft_launch_descriptor() : -1;
}

/* PMI-1 says "cmd=abort exitcode=N". PMI-2 has the command's length in front, and need not give a code. */
void mpi_note_launcher_command(const char *command, size_t size)
{
    FT_KEEP_ERRNO;
    char start[64] = "";
    if (mpi_launcher_descriptor < 0 || !size || ft_status()->ending != FT_ENDING_NONE)
        return;
    memcpy(start, command, size < sizeof start ? size : sizeof start - 1);
    if (!ft_starts_with(start + strspn(start, " 0123456789"), "cmd=abort"))
        return;
    const char *given = strstr(start, " exitcode=");
    const int code = given ? (int)strtol(strchr(given, '=') + 1, NULL, 10) : EXIT_FAILURE;
    /* A failed assertion in the library gives a bare status, which would pass for a class. Only one code is bare. */
    if (code > MPICH_CLASS_MASK || code == MPICH_ERR_IN_STATUS)
        mpi_report_current_error(code);
    else
        report_current(UNKNOWN_CLASS, "MPI error", "the library asked the launcher to end the job");
    ft_aborting(code & 0xFF);
}
