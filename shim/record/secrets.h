/* Keeping secrets out of traces. */
#ifndef FT_SECRETS_H
#define FT_SECRETS_H

#include <stdbool.h>
#include <stddef.h>

#define FT_REDACTED "<redacted>"

/* Whether the value of a setting with this name must not be recorded. Record FT_REDACTED in its place. */
bool ft_is_secret_name(const char *name, size_t length);

/* Notes the values of the secret variables in the environment. */
void ft_learn_secrets(void);

/* Copies as much of `text` as fits, without the values of secret variables and what is assigned to a secret name. */
void ft_copy_redacted(char *copy, size_t size, const char *text);

#endif
