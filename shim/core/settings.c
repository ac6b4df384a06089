#include "core/settings.h"

#include "core/files.h"
#include "core/text.h"
#include "launch_id.h"
#include "vocabulary.h"

#include <ctype.h>
#include <stdatomic.h>
#include <stdlib.h>

#define BLANKS " \t\r\n"
#define ALL_LAYERS (FT_LAYER_BIT(FT_LAYER_COUNT) - 1)
#define DEFAULT_MAX_SIZE (UINT64_C(1) << 30)

static void complain(struct ft_settings *settings, const char *name, const char *value, const char *expected)
{
    if (!settings->complaint[0])
        snprintf(settings->complaint, sizeof settings->complaint, "%s=%.60s is not %s", name, value, expected);
}

/* Whether the first `length` characters of `text` are `word`, in any case. */
static bool is_word(const char *text, size_t length, const char *word)
{
    return strlen(word) == length && strncasecmp(text, word, length) == 0;
}

/* Whether `text` is `word` and blanks. */
static bool is_only(const char *text, const char *word)
{
    text += strspn(text, BLANKS);
    const size_t length = strcspn(text, BLANKS);
    return is_word(text, length, word) && !text[length + strspn(text + length, BLANKS)];
}

static void read_mode(struct ft_settings *settings, const char *mode)
{
    if (is_only(mode, "off"))
        settings->layers = 0;
    else if (is_only(mode, "full"))
        settings->full = true;
    else if (!is_only(mode, "profile") && !is_only(mode, ""))
        complain(settings, "FABTRACE_MODE", mode, "profile, full or off; using profile");
}

static void read_layers(struct ft_settings *settings, const char *list)
{
    unsigned chosen = 0;
    for (const char *at = list; *(at += strspn(at, "," BLANKS));) {
        const size_t length = strcspn(at, "," BLANKS);
        unsigned named = is_word(at, length, "all") ? ALL_LAYERS : 0;
        for (enum ft_layer layer = 0; layer < FT_LAYER_COUNT; layer++)
            named |= layer != FT_LAYER_SYSTEM && is_word(at, length, ft_layer_name(layer)) ? FT_LAYER_BIT(layer) : 0;
        if (!named)
            complain(settings, "FABTRACE_LAYERS", list,
                     "a list of mpi, libfabric, verbs, rdmacm, ucx, dapl, scif and sockets; ignoring other names");
        chosen |= named;
        at += length;
    }
    settings->layers = chosen ? chosen | FT_LAYER_BIT(FT_LAYER_SYSTEM) : ALL_LAYERS;
    settings->layers &= ~FT_UNBUILT_LAYERS;
}

/* By hand, since strtod would follow the program's locale. */
static double read_decimal(const char **text)
{
    double value = 0;
    for (; isdigit((unsigned char)**text); ++*text)
        value = value * 10 + (**text - '0');
    if (**text == '.') {
        for (double place = 0.1; isdigit((unsigned char)*++*text); place /= 10)
            value += (**text - '0') * place;
    }
    return value;
}

static void read_max_size(struct ft_settings *settings, const char *size)
{
    static const char units[] = "KMGT";
    settings->max_size = DEFAULT_MAX_SIZE;
    const char *number = size + strspn(size, BLANKS), *at = number;
    if (!*number)
        return;
    double bytes = read_decimal(&at);
    at += strspn(at, BLANKS);
    const char *unit = *at ? strchr(units, toupper((unsigned char)*at)) : NULL;
    if (unit) {
        bytes *= (double)(UINT64_C(1) << 10 * (unit - units + 1));
        at++;
    }
    if (isdigit((unsigned char)*number) && bytes < (double)INT64_MAX &&
        (is_only(at, "") || is_only(at, "B") || (unit && is_only(at, "iB"))))
        settings->max_size = (uint64_t)bytes;
    else
        complain(settings, "FABTRACE_MAX_SIZE", size, "a size such as 500M; using 1G");
}

static void read_folder(struct ft_settings *settings, const char *folder)
{
    char working[PATH_MAX] = "";
    size_t length = 0;
    if (folder[0] != '/' && FT_SYSCALL(getcwd, working, sizeof working) < 0)
        working[0] = '.';
    /* A percent sign in the working folder's name is not a place-holder. */
    for (const char *at = working; *at && length + 2 < sizeof settings->folder; at++) {
        if (*at == '%')
            settings->folder[length++] = '%';
        settings->folder[length++] = *at;
    }
    snprintf(settings->folder + length, sizeof settings->folder - length, "%s%s", length ? "/" : "",
             folder[0] ? folder : FT_DEFAULT_FOLDER);
}

void ft_settings_read(struct ft_settings *settings, char *(*variable)(const char *name))
{
    settings->full = false;
    settings->complaint[0] = '\0';
    read_layers(settings, ft_or_empty(variable("FABTRACE_LAYERS")));
    read_mode(settings, ft_or_empty(variable("FABTRACE_MODE")));
    read_max_size(settings, ft_or_empty(variable("FABTRACE_MAX_SIZE")));
    read_folder(settings, ft_or_empty(variable("FABTRACE_DIR")));
}

const struct ft_settings *ft_settings(void)
{
    static struct ft_settings settings;
    static atomic_bool ready;
    /* The constructor gets here first, unless another library's calls a fabric: either way there is one thread. */
    if (FT_UNLIKELY(!ready)) {
        ft_settings_read(&settings, secure_getenv);
        ready = true;
    }
    return &settings;
}
