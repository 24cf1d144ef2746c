#include "cli/syntax.h"

#include "cli/cli.h"

struct syntax syntax_of(struct arena *arena, const struct command *command)
{
    struct syntax syntax = {.arena = arena};
    SCOPED(invocation_free)
    struct invocation invocation = {.command = command, .ret_syntax = &syntax};
    struct error stopped;
    int status = command->run(&invocation, &stopped);
    assert(status < 0 && !invocation.ret_syntax);
    return syntax;
}
