/* The process's profile stream: an append-only run of events that is a valid CTF packet at every instant. */
#ifndef FT_JOURNAL_H
#define FT_JOURNAL_H

#include "codec.h"

/*
 * Appends `event`, a struct ft_event_* of kind `id`, from any thread. Returns its payload in the journal, where a
 * row's numbers can be updated through the same struct. NULL, counted as a lost event, if there is no room, and NULL
 * before the recorder has started. Keeps errno.
 */
void *ft_journal_append(enum ft_event_id id, const void *event);

/* struct ft_event_thread *row = FT_APPEND(thread, .tid = tid); */
#define FT_APPEND(name, ...) \
    ((struct ft_event_##name *)ft_journal_append(FT_EVENT_##name, &(struct ft_event_##name){__VA_ARGS__}))

/* The words of a row whose only field is an array. */
static inline uint64_t *ft_row_words(void *row)
{
    return row ? (uint64_t *)row + 1 : NULL;
}

/* The stream so far, from its packet header, for ft_decode_next(). Other threads may be updating its rows. */
const char *ft_journal_content(size_t *size);

/* The row of the process's own state; never NULL. */
struct ft_event_status *ft_status(void);

/* Counts an event that could not be recorded. */
void ft_count_lost(uint64_t events);

/* Counts a detail (a fact, a log line) that was left out because its budget was spent. */
void ft_count_dropped(void);

/* Records the loaded file that holds `address`, once, so that the address can be resolved later. */
void ft_note_module(uintptr_t address);

/* For the recorder. With `mapped`, the journal is its file; else it is memory, which the writer saves. */
bool ft_journal_open(bool mapped);
bool ft_journal_is_mapped(void);
void ft_journal_add_status(const struct ft_event_status *status);
void ft_journal_trim(void);
void ft_journal_forget(void);

#endif
