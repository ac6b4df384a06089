/* The JSON Trace Event Format, written as a stream: a `full` trace does not fit in memory. */
#include "render/export.h"
#include "render/json.h"
#include "time/history.h"
#include "trace/operations.h"

#include <inttypes.h>

enum { NS_PER_US = 1000 };

/* What comes before the value of a member that is not its object's first. */
#define MEMBER(key) ",\"" key "\":"

struct writer {
    struct output *output;
    const struct run *run;
    GHashTable *quoted; /* interned text, as a JSON string */
    uint64_t completions;

    /* Perfetto gives id 0 a meaning, and takes equal thread ids for one thread: so both are numbered afresh. */
    uint64_t pid, threads_before;
};

static const char *quote(struct writer *writer, const char *text)
{
    char *quoted = g_hash_table_lookup(writer->quoted, text);
    if (!quoted) {
        json_t *string = json_string(text);
        quoted = json_dumps(string, JSON_ENCODE_ANY);
        json_decref(string);
        g_hash_table_insert(writer->quoted, (gpointer)text, quoted);
    }
    return quoted;
}

/* In microseconds. */
static void add_time(struct writer *writer, const char *member, uint64_t ns)
{
    const uint64_t fraction = ns % NS_PER_US;
    output_add_number(writer->output, member, ns / NS_PER_US);
    output_add_number(writer->output, fraction < 10 ? ".00" : fraction < 100 ? ".0" : ".", fraction);
}

static void add_text(struct writer *writer, const char *member, const char *text)
{
    if (text && *text)
        g_string_append(g_string_append(writer->output->text, member), quote(writer, text));
}

static void begin_event(struct writer *writer, char phase, const char *name, uint16_t thread, uint64_t at_ns)
{
    GString *text = writer->output->text;
    g_string_append_c(g_string_append(text, ",\n{\"ph\":\""), phase);
    g_string_append(g_string_append(text, "\",\"name\":"), quote(writer, name));
    output_add_number(writer->output, MEMBER("pid"), writer->pid);
    output_add_number(writer->output, MEMBER("tid"), writer->threads_before + thread);
    add_time(writer, MEMBER("ts"), at_ns);
}

static void end_with_arguments(struct writer *writer, const struct happening *happening)
{
    GString *text = writer->output->text;
    add_text(writer, MEMBER("cat"), ft_layer_name(happening->op->layer));
    output_add_number(writer->output, MEMBER("args") "{\"bytes\":", happening->bytes);
    add_text(writer, MEMBER("peer"), happening->peer);
    add_text(writer, MEMBER("site"), happening->site ? site_locate(happening->site)->text : NULL);
    if (happening->call) {
        add_text(writer, MEMBER("arguments"), happening->call->arguments);
        add_text(writer, MEMBER("results"), happening->call->results);
        add_text(writer, MEMBER("error"), happening->call->error);
        add_text(writer, MEMBER("message"), happening->call->message);
    }
    if (happening->failed)
        g_string_append(text, ",\"failed\":true");
    if (happening->unfinished)
        g_string_append(text, ",\"unfinished\":true");
    if (happening->kind == FT_KIND_REFUSED)
        g_string_append(text, ",\"refused\":true");
    g_string_append(text, "}}");
}

/* Completions overlap each other and the calls, so they are asynchronous slices. */
static void add_completion(struct writer *writer, const struct happening *happening)
{
    GString *text = writer->output->text;
    writer->completions++;
    begin_event(writer, 'b', happening->op->name, happening->thread, happening->start_ns);
    g_string_append_printf(text, ",\"id2\":{\"local\":\"0x%" PRIx64 "\"}", writer->completions);
    end_with_arguments(writer, happening);
    begin_event(writer, 'e', happening->op->name, happening->thread, happening->end_ns);
    add_text(writer, MEMBER("cat"), ft_layer_name(happening->op->layer));
    g_string_append_printf(text, ",\"id2\":{\"local\":\"0x%" PRIx64 "\"}}", writer->completions);
}

static bool add_happening(const struct happening *happening, void *data)
{
    struct writer *writer = data;
    const struct call *call = happening->call;
    const bool is_failure = call && call->failed;
    if (happening->kind == FT_KIND_COMPLETION) {
        add_completion(writer, happening);
    } else if (!is_failure || call->duration_ns) {
        begin_event(writer, 'X', happening->op->name, happening->thread, happening->start_ns);
        add_time(writer, MEMBER("dur"), happening->end_ns - happening->start_ns);
        end_with_arguments(writer, happening);
    }
    if (is_failure) {
        begin_event(writer, 'i', intern_printf("%s failed: %s", call->op->name, call->error), happening->thread,
                    happening->start_ns);
        add_text(writer, MEMBER("s"), "t");
        end_with_arguments(writer, happening);
    }
    return output_drain(writer->output);
}

static void add_name(struct writer *writer, const char *what, uint16_t thread, const char *name)
{
    begin_event(writer, 'M', what, thread, 0);
    g_string_append_printf(writer->output->text, ",\"args\":{\"name\":%s}}", quote(writer, name));
}

/* The share of its time that the thread spent in calls, which a profile has too. */
static void add_counter(struct writer *writer, const struct process *process, const struct thread *thread)
{
    const struct ft_timeline_point *before = NULL;
    FOR_EACH(const struct ft_timeline_point, point, thread->timeline) {
        if (before) {
            const double share = percent((double)excess(point->call_ns, before->call_ns),
                                         (double)excess(point->time_ns, before->time_ns));
            begin_event(writer, 'C', intern_printf("thread %u", thread->index), thread->index,
                        run_time(writer->run, process->host, before->time_ns));
            g_string_append_printf(writer->output->text, ",\"args\":{\"%% in calls\":%" PRIu64 "}}",
                                   whole(MIN(share, 100)));
        }
        before = point;
    }
}

static void add_process(struct writer *writer, const struct process *process, struct ranks *gaps)
{
    writer->pid = writer->threads_before + 1;
    add_name(writer, "process_name", 1,
             intern_printf("%s %d: %s on %s", process->is_rank ? "rank" : "process", process->rank,
                           process->identity.program, process->host->name));
    uint16_t last_thread = 1;
    FOR_EACH(const struct thread, thread, process->threads) {
        add_name(writer, "thread_name", thread->index, intern_printf("thread %u", thread->index));
        add_counter(writer, process, thread);
        last_thread = MAX(last_thread, thread->index);
    }
    history_visit(writer->run, process, add_happening, writer, gaps);
    writer->threads_before += last_thread;
}

void export_perfetto(struct output *output, struct run *run)
{
    g_autoptr(GHashTable) quoted = g_hash_table_new_full(NULL, NULL, NULL, free);
    struct writer writer = {.output = output, .run = run, .quoted = quoted};

    /* The first event takes no comma before it. */
    g_string_append(output->text,
                    "{\"traceEvents\":[\n"
                    "{\"ph\":\"M\",\"name\":\"process_sort_index\",\"pid\":1,\"args\":{\"sort_index\":0}}");
    struct ranks gaps = {0};
    FOR_EACH_POINTER(const struct process, process, run->processes)
        add_process(&writer, process, &gaps);
    operations_note_gaps(run, &gaps);

    json_t *about = json_document(run);
    json_object_set_new(about, "clocks", json_pack("s?", run_clock_note(run)));
    json_object_set_new(about, "notes", json_strings(run->notes));
    char *text = json_dumps(about, JSON_COMPACT);
    g_string_append_printf(output->text, "\n],\"displayTimeUnit\":\"ns\",\"otherData\":%s}\n", text);
    free(text);
    json_decref(about);
}
