/* taskctl map: a task for each line of input. */
#include "client/taskctl/map/batch.h"
#include "client/taskctl/options.h"

static int map(const struct options *options)
{
    if (options->resume && !options->log_path)
        usage_error(&verb_map, "--resume needs --log");
    return batch_run(options, options->jobs ? options->jobs : tp_default_workers(NULL));
}

const struct verb verb_map = {
    .name = "map",
    .synopsis = "[-j N] [-0] [--keep-order] [--fail-fast] [--timeout T] [--grace T]\n"
                "                   [--log FILE [--resume]] [--json] [LIMIT...]\n"
                "                   -- COMMAND [ARG...]",
    .description =
        "Run a command for each line of standard input, and never mix two commands'\n"
        "lines. In the command, {} is the line, {.} the line less its extension and\n"
        "{/} its base name. With none of them, the line is appended. No shell is used.\n",
    .epilogue = "Exit status: 0 all succeeded; 123 some task did not; 125 taskctl failed.\n"
                "\n"
                "Examples:\n"
                "  find . -type f -print0 | taskctl map -0 --keep-order -- sha256sum\n"
                "  ls *.wav | taskctl map --log done.jsonl --resume -- flac {} -o {.}.flac\n"
                "  ls *.log | taskctl map -- sh -c 'sort \"$1\" >\"$1.sorted\"' sh {}\n",
    .options = OPTION_SOCKET | OPTION_JOBS | OPTION_NULL | OPTION_KEEP_ORDER | OPTION_FAIL_FAST |
               OPTION_TIMEOUT | OPTION_GRACE | OPTION_LOG | OPTION_RESUME | OPTION_JSON,
    .runs_a_command = true,
    .run = map,
};
