#include "record/secrets.h"

#include "core/compiler.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A shorter value would blot out ordinary words and numbers wherever it happened to occur. */
enum { SHORTEST_SECRET = 6 };

static char **secret_values;
static size_t secret_count;

static const char *find_word(const char *text, size_t length, const char *word)
{
    const size_t size = strlen(word);
    for (const char *at = text; at + size <= text + length; at++) {
        if ((*at | ' ') == *word && strncasecmp(at, word, size) == 0)
            return at;
    }
    return NULL;
}

/* InfiniBand's partition and queue keys are addresses, which diagnoses need. */
static bool has_secret_key(const char *name, size_t length)
{
    for (const char *at = name; (at = find_word(at, length - (size_t)(at - name), "key")); at++) {
        const bool fabric_key =
            at > name && strchr("pPqQ", at[-1]) && (at - 1 == name || !isalpha((unsigned char)at[-2]));
        if (!fabric_key)
            return true;
    }
    return false;
}

bool ft_is_secret_name(const char *name, size_t length)
{
    static const char *const words[] = {"token",  "secret",   "passw", "auth", "credential", "precondition_transports",
                                        "cookie", "env_list", "argv"};
    for (size_t i = 0; i < FT_COUNT(words); i++) {
        if (find_word(name, length, words[i]))
            return true;
    }
    for (const char *at = name; (at = find_word(at, length - (size_t)(at - name), "uri")); at++) {
        const char *after = at + strlen("uri");
        if (at > name && at[-1] == '_' && (after == name + length || !isalpha((unsigned char)*after)))
            return true;
    }
    return has_secret_key(name, length);
}

static void add_secret(const char *value)
{
    char **longer = realloc(secret_values, (secret_count + 1) * sizeof *longer);
    if (!longer)
        return;
    secret_values = longer;
    if ((secret_values[secret_count] = strdup(value)))
        secret_count++;
}

/* Copied once, since another thread may be changing the environment when a line is logged. */
void ft_learn_secrets(void)
{
    while (secret_count)
        free(secret_values[--secret_count]);
    for (char **variable = environ; variable && *variable; variable++) {
        const char *equals = strchr(*variable, '=');
        if (equals && strlen(equals + 1) >= SHORTEST_SECRET &&
            ft_is_secret_name(*variable, (size_t)(equals - *variable)))
            add_secret(equals + 1);
    }
}

static bool is_name_character(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

/* NAME=value, NAME = "value" and NAME: value. After a colon only a variable's name counts: "rkey: failed" is prose. */
static void redact_assignments(char *text)
{
    for (char *sign = text; *(sign += strcspn(sign, "=:")); sign++) {
        const char *end = sign;
        while (end > text && end[-1] == ' ')
            end--;
        const char *name = end;
        while (name > text && is_name_character(name[-1]))
            name--;
        const size_t length = (size_t)(end - name);
        if (!ft_is_secret_name(name, length) || (*sign == ':' && !memchr(name, '_', length)))
            continue;
        char *value = sign + 1 + strspn(sign + 1, " ");
        const char quote[] = {*value, '\0'};
        const bool quoted = *value == '"' || *value == '\'';
        value += quoted;
        memset(value, '*', strcspn(value, quoted ? quote : " \t\n"));
    }
}

/* Secrets are looked for in the original, so that neither the cut nor blotting out one can hide another. */
void ft_copy_redacted(char *copy, size_t size, const char *text)
{
    const size_t length = strnlen(text, size - 1);
    memcpy(copy, text, length);
    copy[length] = '\0';
    redact_assignments(copy);
    for (size_t i = 0; i < secret_count; i++) {
        for (const char *at = text; (at = strstr(at, secret_values[i])) && at < text + length; at++)
            memset(copy + (at - text), '*', strnlen(secret_values[i], (size_t)(text + length - at)));
    }
}
