/* What Open MPI selected, and its own reasons, taken from its log without changing what the user sees of it. */
#include "core/recorder.h"
#include "core/text.h"
#include "layers/mpi/errors.h"
#include "layers/mpi/identity.h"
#include "record/facts.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { LINE_SIZE = 768, SELECTION_VERBOSITY = 10, UCX_REASON_VERBOSITY = 2 };

/* Stream 0 is standard error. What goes to a negative one, which is what a quiet framework has, is thrown away. */
enum { ERROR_STREAM = 0, NO_STREAM = -1 };

/* The start of mca_base_component_t, since MCA 2.1. */
struct component {
    int mca_version[3];
    char project[16];
    int project_version[3];
    char framework[32];
    int framework_version[3];
    char name[64];
};

/* The start of opal_common_ucx in Open MPI 4.1 and 5.0. */
struct ucx_logging {
    int stream, verbosity;
};

static const struct ft_library opal = {FT_LAYER_MPI, {"libopen-pal.so.40", "libopen-pal.so.80"}};

static FT_THREAD_LOCAL bool listening;
static bool knows_ucx_logging;

void open_mpi_set_version(const char *version)
{
    knows_ucx_logging = strstr(version, "Open MPI v4.1.") || strstr(version, "Open MPI v5.0.");
}

void open_mpi_listen(bool wanted)
{
    listening = wanted;
}

static bool explains_selection(const char *format)
{
    static const char starts[][16] = {"select: ", "selected ", "check:select: r"};
    static const char parts[][20] = {"mtl:ofi", "disqualif", "transport list", "support level"};
    for (size_t i = 0; i < FT_COUNT(starts); i++)
        if (ft_starts_with(format, starts[i]))
            return true;
    for (size_t i = 0; i < FT_COUNT(parts); i++)
        if (strstr(format, parts[i]))
            return true;
    return false;
}

/* The UCX component tests its own verbosity before it says why it declines: raise that for as long as it decides. */
static void follow_ucx(const char *line)
{
    static struct ucx_logging *raised;
    static struct ucx_logging saved;
    if (raised && ft_starts_with(line, "select: ")) {
        *raised = saved;
        raised = NULL;
    }
    if (!knows_ucx_logging || strcmp(line, "select: initializing pml component ucx") != 0)
        return;
    struct ucx_logging *logging = ft_lookup_global("opal_common_ucx");
    if (logging && logging->verbosity == 0) {
        saved = *logging;
        raised = logging;
        *logging = (struct ucx_logging){NO_STREAM, UCX_REASON_VERBOSITY};
    }
}

static FT_PRINTF(2, 0) void keep_line(enum ft_log_level level, const char *format, va_list arguments)
{
    if (level == FT_LOG_INFO ? !listening || !explains_selection(format) : !ft_recording())
        return;
    FT_KEEP_ERRNO;
    char line[LINE_SIZE];
    va_list copy;
    va_copy(copy, arguments);
    vsnprintf(line, sizeof line, format, copy);
    va_end(copy);
    if (level == FT_LOG_INFO)
        follow_ucx(line);
    if (ft_layer_enabled(FT_LAYER_MPI))
        ft_log(FT_LAYER_MPI, level, "opal_output", line);
}

FT_EXPORT void opal_output_vverbose(int level, int stream, const char *format, va_list arguments);
FT_EXPORT FT_PRINTF(3, 4) void opal_output_verbose(int level, int stream, const char *format, ...);
FT_EXPORT FT_PRINTF(2, 3) void opal_output(int stream, const char *format, ...);
FT_EXPORT bool opal_output_check_verbosity(int level, int stream);
FT_EXPORT char *opal_show_help_vstring(const char *file, const char *topic, int header, va_list arguments);
FT_INTERPOSE(opal, opal_output_vverbose);
FT_INTERPOSE(opal, opal_output_check_verbosity);
FT_INTERPOSE(opal, opal_show_help_vstring);

/* The two variadic functions can only be passed on through this one. */
void opal_output_vverbose(int level, int stream, const char *format, va_list arguments)
{
    __typeof__(opal_output_vverbose) *next = FT_NEXT(opal_output_vverbose);
    if (next)
        next(level, stream, format, arguments);
}

/* Open MPI 4 calls this whatever the verbosity. */
void opal_output_verbose(int level, int stream, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    keep_line(FT_LOG_INFO, format, arguments);
    opal_output_vverbose(level, stream, format, arguments);
    va_end(arguments);
}

/* Open MPI 5 asks first, and then calls opal_output(). A yes for a stream that does not exist prints nothing. */
bool opal_output_check_verbosity(int level, int stream)
{
    __typeof__(opal_output_check_verbosity) *next = FT_NEXT(opal_output_check_verbosity);
    return (listening && stream < 0 && level <= SELECTION_VERBOSITY) || (next && next(level, stream));
}

void opal_output(int stream, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    keep_line(stream == ERROR_STREAM ? FT_LOG_WARNING : FT_LOG_INFO, format, arguments);
    opal_output_vverbose(INT_MIN, stream, format, arguments);
    va_end(arguments);
}

/* Copies the words of a help message, without its rules of dashes and its line breaks. */
static void condense(char *line, size_t size, const char *text)
{
    static const char spaces[] = " \t\n";
    size_t used = 0;
    line[0] = '\0';
    for (text += strspn(text, spaces); *text && used < size; text += strspn(text, spaces)) {
        const size_t length = strcspn(text, spaces);
        if (strspn(text, "-") != length)
            used += (size_t)snprintf(line + used, size - used, "%s%.*s", used ? " " : "", (int)length, text);
        text += length;
    }
}

/* The boxed messages in which Open MPI complains. */
char *opal_show_help_vstring(const char *file, const char *topic, int header, va_list arguments)
{
    __typeof__(opal_show_help_vstring) *next = FT_NEXT(opal_show_help_vstring);
    char *text = next ? next(file, topic, header, arguments) : NULL;
    if (text && ft_recording() && ft_layer_enabled(FT_LAYER_MPI)) {
        FT_KEEP_ERRNO;
        char line[LINE_SIZE];
        condense(line, sizeof line, text);
        ft_log(FT_LAYER_MPI, FT_LOG_WARNING, topic, line);
        if (ft_starts_with(topic, "mpi_errors_"))
            mpi_report_fatal_text(text);
    }
    return text;
}

static void add_component(struct ft_details *details, const char *framework, const struct component *component)
{
    if (component && strncmp(component->framework, framework, sizeof component->framework) == 0)
        ft_detail(details, framework, "%.*s", (int)sizeof component->name, component->name);
}

void open_mpi_record_selection(uintptr_t site)
{
    if (mpi_abi.family != MPI_FAMILY_OPEN_MPI)
        return;
    const struct component *const *mtl = mpi_lookup("ompi_mtl_base_selected_component", site);
    struct ft_details details;
    ft_details_clear(&details);
    add_component(&details, "pml", mpi_lookup("mca_pml_base_selected_component", site));
    if (mtl && strstr(details.text, "pml=cm"))
        add_component(&details, "mtl", *mtl);
    ft_fact("mpi", "selection", &details);
}
