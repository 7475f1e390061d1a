/* taskctl: the command line of taskpool. */
#include <fcntl.h>
#include <jansson.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/taskctl/options.h"
#include "client/taskctl/reference.h"
#include "client/taskctl/report.h"

static const struct verb *const verbs[] = {
    &verb_run, &verb_map,     &verb_call,   &verb_value, &verb_pipe,   &verb_channel,  &verb_status,
    &verb_top, &verb_metrics, &verb_cancel, &verb_pool,  &verb_reload, &verb_shutdown, NULL};

static const char overview[] =
    "\n"
    "Run commands and functions as isolated tasks, and always learn how they ended.\n"
    "\n"
    "Examples:\n"
    "  taskctl run --timeout 2m -- make check\n"
    "  find . -name '*.wav' | taskctl map -j4 --log done.jsonl -- flac {} -o {.}.flac\n"
    "  taskctl call --module ./resize.so thumbnail '{\"path\": \"a.png\", \"width\": 64}'\n"
    "  echo '[1, \"two\"]' | taskctl value encode | taskctl value decode\n"
    "  tar c photos | taskctl pipe write --reference photos.pipe\n"
    "  taskctl channel send --reference jobs.channel <jobs.jsonl\n"
    "  taskctl status\n"
    "\n"
    "See taskctl VERB --help, or man taskctl.\n";

static void print_usage(FILE *stream)
{
    for (const struct verb *const *verb = verbs; *verb; verb++)
        (void)fprintf(stream, "%s taskctl %s %s\n", verb == verbs ? "Usage:" : "      ",
                      (*verb)->name, (*verb)->synopsis);
    (void)fprintf(stream, "       taskctl --help | --version\n%s", overview);
}

/* Otherwise a socket of ours would take a closed stream's number, and be handed to a command as
 * that stream. The stand-in faces the wrong way, so that using it still fails. */
static void occupy_closed_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 &&
            open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) != fd)
            fatal("cannot open /dev/null: %m");
}

static const struct verb *find_verb(const char *name)
{
    for (const struct verb *const *verb = verbs; *verb; verb++)
        if (strcmp((*verb)->name, name) == 0)
            return *verb;
    if (name[0] == '-')
        fatal("the verb comes before options such as %s (see taskctl --help)", name);
    fatal("there is no verb '%s' (see taskctl --help)", name);
}

/* Jansson would take a lack of memory for a mistake in the text, or leave something out. */
static void *allocate_or_exit(size_t size)
{
    return must_have(malloc(size));
}

int main(int argc, char **argv)
{
    occupy_closed_streams();
    (void)setvbuf(stderr, NULL, _IOLBF, 0);
    json_set_alloc_funcs(allocate_or_exit, free);
    /* Past a limit on the size of files, a write is to fail and leave us alive to say so. */
    (void)signal(SIGXFSZ, SIG_IGN);
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_OWN_FAILURE;
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts("taskctl " PACKAGE_VERSION);
    } else if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0) {
        print_usage(stdout);
    } else {
        const struct verb *verb = find_verb(argv[1]);

        /* Before a message about some mistake can repeat it. */
        if (verb->reference_variable)
            reference_refuse_in_arguments(verb, argv);

        struct options options = options_parse(verb, argc - 1, argv + 1);

        return verb->run(&options);
    }
    flush_stdout();
    return EXIT_SUCCESS;
}
