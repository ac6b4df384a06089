#include "record/call.h"

#include "core/files.h"
#include "core/recorder.h"
#include "core/text.h"
#include "record/journal.h"
#include "record/once.h"
#include "record/secrets.h"
#include "record/stack.h"
#include "record/writer.h"

enum {
    KEPT_OF_AN_OP = 16,
    KEPT_OF_A_FAILURE = 4,
    CALLS_BUDGET = 32 << 10,
    ASKED_FOR_BUDGET = 48 << 10, /* of the same bytes: what ft_call_keep may still use */
    FAILURES_BUDGET = 16 << 10,
    CALL_OVERHEAD = 2 * sizeof(struct ft_event_header) + sizeof(struct ft_event_enter) + 32,
    MESSAGE_SIZE = 512,
    FAILURE_KINDS = 128,
};

static struct {
    atomic_uint last_id;
    _Atomic uint8_t kept[FT_MAX_OPS];
    atomic_size_t calls_spent, failures_spent;
    _Atomic uint64_t failure_hashes[FAILURE_KINDS];
    struct ft_event_failure *_Atomic failure_rows[FAILURE_KINDS];
    _Atomic uint64_t failure_counts[FAILURE_KINDS];
} calls;

static void forget_calls(void)
{
    memset(&calls, 0, sizeof calls);
}
FT_HOOK(FT_AT_FORK, forget_calls);

/* The calls that mark a run's phases are kept whatever has been spent. */
static bool is_landmark(const struct ft_op *op)
{
    return op->role == FT_ROLE_INIT || op->role == FT_ROLE_FINALIZE || op->role == FT_ROLE_ABORT;
}

bool ft_call_open(struct ft_call *call, struct ft_op *op, uintptr_t site)
{
    const struct ft_thread *thread = ft_thread_for(op);
    if (!thread)
        return false;
    ft_details_clear(&call->details);
    call->bytes = 0;
    call->op = op;
    call->site = site;
    call->id = 0;
    call->parent = thread->call;
    call->failed = false;
    call->code = 0;
    call->error = call->message = NULL;
    call->kept = calls.kept[ft_op_id(op)] < KEPT_OF_AN_OP && (calls.calls_spent < CALLS_BUDGET || is_landmark(op));
    return true;
}

void ft_call_keep(struct ft_call *call)
{
    call->kept |= calls.calls_spent < ASKED_FOR_BUDGET;
}

static struct ft_event_enter *write_enter(struct ft_call *call, uint64_t start_ns, ft_nesting outer)
{
    call->id = ++calls.last_id;
    ft_note_module(call->site);
    char *const end = call->details.text + call->arguments_length;
    const char first_of_results = *end;
    *end = '\0';
    struct ft_event_enter *event = FT_APPEND(
        enter, .start_ns = start_ns, .site = call->site, .call = call->id, .parent = call->parent,
        .op = ft_op_id(call->op), .inside = (uint16_t)outer, .name = call->op->name, .details = call->details.text);
    *end = first_of_results;
    return event;
}

void ft_call_enter(struct ft_call *call)
{
    struct ft_thread *thread = ft_current_thread;
    struct ft_event_enter *event = NULL;
    call->arguments_length = call->details.length;
    if (call->kept && thread) {
        if (calls.kept[ft_op_id(call->op)] < KEPT_OF_AN_OP)
            calls.kept[ft_op_id(call->op)]++;
        event = write_enter(call, ft_now(), thread->nesting);
        thread->call = call->id;
    }
    if (!ft_span_begin(&call->span, call->op, call->site, FT_TIME_ALWAYS)) {
        call->span.thread = NULL;
        return;
    }
    if (event) /* so that the time taken to write it is not part of the call */
        FT_PUBLISH(event->start_ns, call->span.start_ns);
    call->span.thread->nesting |= (ft_nesting)FT_IN_CONTROL_CALL << FT_NESTING_LAYER_SHIFT;
    ft_span_waits_for(&call->span, FT_PEER_NONE, 0, 0);
}

void ft_call_enter_leaf(struct ft_call *call)
{
    ft_call_enter(call);
    if (call->span.thread) {
        call->span.thread->nesting = call->span.outer;
        call->span.thread->call = call->parent;
    }
}

void ft_call_fail(struct ft_call *call, int64_t code, const char *error, const char *message)
{
    call->failed = true;
    call->code = code;
    call->error = error;
    call->message = message;
}

void ft_call_fail_errno(struct ft_call *call, int number)
{
    ft_call_fail(call, number, ft_errno_name(number), NULL);
}

/* Counts the failure, and says whether it is among the first of its kind. */
static bool count_failure(const struct ft_call *call, uint64_t now_ns)
{
    const uint16_t op = ft_op_id(call->op);
    const struct ft_claim claim =
        ft_claim(calls.failure_hashes, FAILURE_KINDS, (uint64_t)call->code << 17 | (uint64_t)op << 1);
    if (!claim.number) {
        ft_count_lost(1);
        return false;
    }
    const size_t kind = claim.number - 1;
    const uint64_t count = ++calls.failure_counts[kind];
    if (claim.is_new)
        calls.failure_rows[kind] = FT_APPEND(failure, .count = count, .first_ns = now_ns, .last_ns = now_ns,
                                             .code = call->code, .op = op, .error = call->error);
    struct ft_event_failure *row = calls.failure_rows[kind];
    if (row) {
        /* Another thread may have counted one while the row was being made, or be storing an older count. */
        for (uint64_t seen = 0; seen != calls.failure_counts[kind];)
            __atomic_store_n(&row->count, seen = calls.failure_counts[kind], __ATOMIC_SEQ_CST);
        FT_PUBLISH(row->last_ns, now_ns);
    }
    return claim.is_new || (count <= KEPT_OF_A_FAILURE && calls.failures_spent < FAILURES_BUDGET);
}

static void write_leave(const struct ft_call *call, uint64_t duration_ns, bool with_stack)
{
    uint64_t stack[FT_STACK_DEPTH];
    const size_t depth = with_stack ? ft_capture_stack(stack, call->site) : 0;
    char message[MESSAGE_SIZE];
    ft_copy_redacted(message, sizeof message, ft_or_empty(call->message));
    const char *results = call->details.text + call->arguments_length;
    FT_APPEND(leave, .duration_ns = duration_ns, .code = call->code, .call = call->id, .failed = call->failed,
              .error = call->error, .message = message, .details = results + (*results == '\n'),
              .stack = {stack, depth});
    const size_t cost = CALL_OVERHEAD + call->details.length + strlen(message) + depth * sizeof *stack;
    atomic_fetch_add(with_stack ? &calls.failures_spent : &calls.calls_spent, cost);
    /* The process may not have long to live. */
    if (with_stack)
        ft_writer_save_soon();
}

static void conclude(struct ft_call *call, uint64_t start_ns, uint64_t end_ns, ft_nesting outer)
{
    const bool notable = call->failed && count_failure(call, end_ns);
    if (notable && !call->id)
        write_enter(call, start_ns, outer);
    if (call->id)
        write_leave(call, ft_elapsed(start_ns, end_ns), notable);
}

void ft_call_leave(struct ft_call *call)
{
    struct ft_thread *thread = call->span.thread;
    if (!thread)
        return;
    FT_KEEP_ERRNO;
    const uint64_t end_ns = ft_span_end(
        &call->span, &(struct ft_transfer){.bytes = call->bytes, .peer = FT_PEER_NONE, .failed = call->failed});
    thread->call = call->parent;
    /* Not so in a child that was forked inside the call. */
    if (thread == ft_own_thread())
        conclude(call, call->span.start_ns, end_ns, call->span.outer);
}

void ft_report_failure(struct ft_op *op, uintptr_t site, int64_t code, const char *error, const char *message,
                       const struct ft_details *details)
{
    FT_KEEP_ERRNO;
    struct ft_call call;
    if (!ft_call_open(&call, op, site))
        return;
    if (details) {
        call.details.length = details->length;
        memcpy(call.details.text, details->text, details->length + 1);
    }
    call.arguments_length = call.details.length;
    ft_call_fail(&call, code, error, message);
    const uint64_t now = ft_now();
    conclude(&call, now, now, ft_current_thread->nesting);
}
