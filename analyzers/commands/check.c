/* fabtrace check: the CI gate. */
#include "commands/command.h"
#include "compare/budget.h"
#include "render/json.h"
#include "render/output.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

static const char examples[] = "  fabtrace check --baseline baseline.tar.gz --candidate fabtrace-traces\n"
                               "  fabtrace check --expect-fabric verbs,efa\n"
                               "  fabtrace check --budget budget.ini --junit fabtrace.xml\n"
                               "Exit status: 0 pass, 1 regressed, 2 wrong call or unreadable input, 3 inconclusive.";

static const double default_tolerance = 0.05;

struct request {
    char *baseline, *candidate, *fabrics, *budget, *tolerance, *junit;
    gboolean facts_only, markdown;
};

static void request_free(struct request *request)
{
    g_free(request->baseline);
    g_free(request->candidate);
    g_free(request->fabrics);
    g_free(request->budget);
    g_free(request->tolerance);
    g_free(request->junit);
    g_free(request);
}
DEFINE_AUTO(request)

static bool parse_tolerance(const char *text, double *tolerance, GError **error)
{
    char *end;
    const double percent = g_ascii_strtod(text, &end);
    if (end == text || (*end && !same_text(end, "%")) || !isfinite(percent) || percent < 0)
        return fail(error, "--tolerance takes a percentage, such as 5%%, not '%s'", intern(text));
    if (!*end && percent > 0 && percent < 1)
        return fail(error, "--tolerance %s is ambiguous: write %g%% or %s%%", text, percent * 100, text);
    *tolerance = percent / 100;
    return true;
}

static const char *contradiction(const struct request *request, const struct command_line *line)
{
    if (!request->baseline && !request->fabrics && !request->budget)
        return "check needs --baseline, --expect-fabric or --budget";
    if (request->candidate && line->operands[0])
        return "name the candidate once: with --candidate, or as TRACE";
    if (!request->baseline && (request->tolerance || request->facts_only))
        return "--tolerance and --facts-only need --baseline";
    return line->json && request->markdown ? "choose --json or --markdown" : NULL;
}

static bool write_junit(const struct gate *gate, const char *path, GError **error)
{
    struct output output;
    if (!output_open(&output, path, error))
        return false;
    gate_junit(gate, output.text);
    return output_close(&output, error);
}

static int report(const struct gate *gate, const struct request *request, bool json)
{
    if (json) {
        json_print(gate_json(gate));
    } else if (request->markdown) {
        g_autoptr(GString) text = gate_markdown(gate);
        fputs(text->str, stdout);
    } else {
        AUTO(page) page = page_new(STDOUT_FILENO);
        gate_text(gate, page);
        command_print(page);
    }
    GError *error = NULL;
    if (request->junit && !write_junit(gate, request->junit, &error))
        return command_error(error);
    static const enum exit_status statuses[] = {
        [GATE_PASS] = EXIT_DONE, [GATE_INCONCLUSIVE] = EXIT_INCONCLUSIVE, [GATE_REGRESSED] = EXIT_GATE_FAILED};
    return statuses[gate_verdict(gate)];
}

static int check(const struct request *request, const char *trace, bool json)
{
    GError *error = NULL;
    struct comparison comparison = {.tolerance = default_tolerance, .facts_only = request->facts_only};
    unsigned fabrics = 0;
    if ((request->tolerance && !parse_tolerance(request->tolerance, &comparison.tolerance, &error)) ||
        (request->fabrics && !fabrics_parse(request->fabrics, &fabrics, &error)))
        return command_error(error);
    AUTO(budget) budget = request->budget ? budget_read(request->budget, &error) : NULL;
    const bool timed = request->budget || (request->baseline && !request->facts_only);
    g_autoptr(GPtrArray) baseline =
        request->baseline && !error ? launches_open(request->baseline, timed, &error) : NULL;
    g_autoptr(GPtrArray) candidate = error ? NULL : launches_open(trace, timed, &error);
    if (error)
        return command_error(error);

    AUTO(gate) gate = gate_new(baseline, candidate);
    gate_check_completeness(gate);
    if (fabrics)
        gate_expect_fabrics(gate, fabrics);
    if (baseline)
        gate_compare(gate, &comparison);
    if (budget && !gate_check_budget(gate, budget, &error))
        return command_error(error);
    gate_sort(gate);
    return report(gate, request, json);
}

int command_check(int argc, char **argv)
{
    AUTO(request) request = g_new0(struct request, 1);
    const GOptionEntry options[] = {
        {"baseline", 0, 0, G_OPTION_ARG_FILENAME, &request->baseline, "Compare with these launches", "TRACE"},
        {"candidate", 0, 0, G_OPTION_ARG_FILENAME, &request->candidate, "The launches to judge", "TRACE"},
        {"tolerance", 0, 0, G_OPTION_ARG_FILENAME, &request->tolerance, "The slowdown that passes (5%)", "PERCENT"},
        {"facts-only", 0, 0, G_OPTION_ARG_NONE, &request->facts_only, "Do not compare times", NULL},
        {"expect-fabric", 0, 0, G_OPTION_ARG_FILENAME, &request->fabrics, "Fail on any other fabric", "NAME[,NAME]"},
        {"budget", 0, 0, G_OPTION_ARG_FILENAME, &request->budget, "Hold the launches to the limits in FILE", "FILE"},
        {"markdown", 0, 0, G_OPTION_ARG_NONE, &request->markdown, "Print Markdown, for a pull request", NULL},
        {"junit", 0, 0, G_OPTION_ARG_FILENAME, &request->junit, "Also write JUnit XML to FILE", "FILE"},
        {NULL},
    };
    struct command_line line = {.options = options, .examples = examples, .max_operands = 1};
    if (!command_parse(&line, argc, argv))
        return EXIT_BAD_INPUT;
    const char *problem = contradiction(request, &line);
    if (problem)
        return command_refuse("%s", problem);
    return check(request, request->candidate ? request->candidate : line.operands[0], line.json);
}
