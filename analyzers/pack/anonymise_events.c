/* How each string of each event is anonymised. */
#include "pack/anonymiser.h"

#include "launch_id.h"

static bool is_number(const char *text)
{
    return !text[strspn(text, "0123456789.")];
}

/* The keys of details are ours. So are most values, where a program's symbol can only be a coincidence. */
static const char *anonymise_value(struct anonymiser *anonymiser, const char *key, const char *value,
                                   const char *setting)
{
    static const char *const harmless[] = {"version", "firmware", "build_id", "release", "built_for",
                                           "mode",    "caps",     "flags",    NULL};
    static const char *const free_text[] = {"error", "reason", "message", "text", NULL};
    if (setting && same_text(key, "value")) {
        const bool names_job = is_number(value) && (strstr(setting, "JOB_ID") || strstr(setting, "JOBID"));
        return names_job ? anonymise_job(anonymiser, value) : anonymise_text(anonymiser, value, NAME_SYMBOL);
    }
    if (g_strv_contains(harmless, key))
        return strchr(value, '/') ? anonymise_text(anonymiser, value, NAME_JOB) : value;
    if (strstr(key, "guid"))
        return digits_disguise(&anonymiser->key, value);
    if (is_number(value) && !strchr(value, '.'))
        return value;
    return anonymise_text(anonymiser, value, g_strv_contains(free_text, key) ? NAME_SYMBOL : NAME_FILE);
}

/* `setting` is the variable that the details describe, or NULL. */
static const char *anonymise_details(struct anonymiser *anonymiser, const char *details, const char *setting)
{
    g_auto(GStrv) lines = g_strsplit(intern_lines(details), "\n", -1);
    g_autoptr(GString) out = g_string_new("");
    for (char **line = lines; *line; line++) {
        char *sign = strchr(*line, '=');
        if (sign) {
            *sign = '\0';
            g_string_append_printf(out, "%s=%s", *line, anonymise_value(anonymiser, *line, sign + 1, setting));
        } else {
            g_string_append(out, anonymise_text(anonymiser, *line, NAME_SYMBOL));
        }
        if (line[1])
            g_string_append_c(out, '\n');
    }
    return intern_lines(out->str);
}

/* Short arguments, a job's id or a host's name could be guessed from their hash. Equal ones stay equal, and 0 stays. */
static uint64_t anonymise_hash(struct anonymiser *anonymiser, uint64_t hash)
{
    void *key = GSIZE_TO_POINTER(hash);
    if (hash && !g_hash_table_contains(anonymiser->hashes, key))
        g_hash_table_insert(anonymiser->hashes, key, GSIZE_TO_POINTER(g_hash_table_size(anonymiser->hashes) + 1));
    return GPOINTER_TO_SIZE(g_hash_table_lookup(anonymiser->hashes, key));
}

/* The real id is a hash of the job's name or of FABTRACE_RUN. */
static const char *anonymise_launch(const struct anonymiser *anonymiser, const char *launch)
{
    g_autofree char *digest = g_compute_hmac_for_string(G_CHECKSUM_SHA256, (const guchar *)&anonymiser->key,
                                                        sizeof anonymiser->key, intern(launch), -1);
    return intern_printf("%.*s", FT_LAUNCH_ID_LENGTH, digest);
}

static void anonymise_process(struct anonymiser *anonymiser, struct ft_event_process *process)
{
    process->arguments_hash = anonymise_hash(anonymiser, process->arguments_hash);
    process->world = anonymise_hash(anonymiser, process->world);
    process->run = anonymise_launch(anonymiser, process->run);
    process->job = anonymise_job(anonymiser, process->job);
    process->host = anonymise_host(anonymiser, intern(process->host));
    process->user = names_alias(anonymiser->names, NAME_USER, process->user);
    process->program = names_alias(anonymiser->names, NAME_PROGRAM, process->program);
    process->executable = anonymise_path(anonymiser, intern(process->executable));
}

static void anonymise_fact(struct anonymiser *anonymiser, struct ft_event_fact *fact)
{
    const bool is_setting = same_text(fact->topic, "setting");
    fact->details = anonymise_details(anonymiser, fact->details, is_setting ? fact->subject : NULL);
    fact->subject = anonymise_text(anonymiser, fact->subject, is_setting ? NAME_JOB : NAME_FILE);
}

/* The names of operations, errors and topics are ours or a library's. Any other string is treated as free text. */
static void anonymise_strings(struct anonymiser *anonymiser, struct ft_record *record)
{
    const unsigned id = record->header.id;
    const struct ft_event_class *class = ft_event_class(id);
    for (const struct ft_field *field = class->fields; field < class->fields + class->field_count; field++) {
        if (field->type != FT_FIELD_STRING || same_text(field->name, "error") ||
            (same_text(field->name, "name") && id != FT_EVENT_channel))
            continue;
        const char **text = (const char **)(void *)((char *)&record->event + field->offset);
        if (same_text(field->name, "details"))
            *text = anonymise_details(anonymiser, *text, NULL);
        else
            *text = anonymise_text(anonymiser, *text, id == FT_EVENT_channel ? NAME_FILE : NAME_SYMBOL);
    }
}

void anonymise_record(struct anonymiser *anonymiser, struct ft_record *record)
{
    if (record->header.id == FT_EVENT_process)
        anonymise_process(anonymiser, &record->event.process);
    else if (record->header.id == FT_EVENT_module)
        record->event.module.path = anonymise_path(anonymiser, intern(record->event.module.path));
    else if (record->header.id == FT_EVENT_fact)
        anonymise_fact(anonymiser, &record->event.fact);
    else
        anonymise_strings(anonymiser, record);
}

const char *anonymise_run_id(struct anonymiser *anonymiser, const struct run *run)
{
    const struct process *first = run->processes->pdata[0];
    g_autoptr(GDateTime) start = g_date_time_new_from_unix_utc((gint64)(run->started_epoch_ns / 1000 / G_USEC_PER_SEC));
    g_autofree char *date = g_date_time_format(start, "%F");
    const char *job = run->job ? intern_printf("%s-", anonymise_job(anonymiser, run->job)) : "";
    return intern_printf("%s-%s-%s%s", date, names_alias(anonymiser->names, NAME_PROGRAM, first->identity.program), job,
                         anonymise_launch(anonymiser, first->identity.run));
}
