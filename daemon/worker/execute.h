/* A command's exec, under whatever limits its worker has. */
#pragma once

/* As execvp, for the child of a vfork. A strict sandbox allows only the exec that has its key. */
void execute_program(char *const *arguments);

/* What to add to the message of a command that could not be run, or died of a signal; or "". */
const char *execute_hint_at_launch(int error_number);
const char *execute_hint_at_signal(int signal);
