/* berth completion. The scripts know no command and no flag: they ask `berth __complete`, whose
 * answer candidates.h describes. */
#include <stdio.h>

#include "cli/cli.h"

static const char BASH_SCRIPT[] =
    "# shellcheck shell=bash\n"
    "# Completion of berth for bash. Load it with: source <(berth completion bash)\n"
    "_berth() {\n"
    "    local line=${COMP_LINE:0:COMP_POINT} program=${1/#\\~/$HOME} words=() word answer\n"
    "    # Join again what bash has split at = and :\n"
    "    for word in \"${COMP_WORDS[@]:0:COMP_CWORD+1}\"; do\n"
    "        [[ ${#words[@]} != 0 && $line != [[:space:]]* ]] || words+=('')\n"
    "        line=${line#\"${line%%[![:space:]]*}\"}\n"
    "        words[-1]+=${line:0:${#word}}\n"
    "        line=${line:${#word}}\n"
    "    done\n"
    "    type -P \"$program\" >/dev/null || program=berth\n"
    "    COMPREPLY=()\n"
    "    while IFS=$'\\t' read -r answer _; do\n"
    "        case $answer in\n"
    "        :0) compopt -o default ;;\n"
    "        :16) compopt -o dirnames ;;\n"
    "        :*) ;;\n"
    "        *) COMPREPLY+=(\"${2%\"${2##*=}\"}$answer\") ;;\n"
    "        esac\n"
    "    done < <(\"$program\" __complete \"${words[@]:1}\" 2>/dev/null)\n"
    "}\n"
    "complete -F _berth berth\n";

static const char ZSH_SCRIPT[] =
    "#compdef berth\n"
    "# Completion of berth for zsh. After compinit, load it with: source <(berth completion zsh)\n"
    "_berth() {\n"
    "    local program=${(Q)words[1]/#\\~/$HOME}\n"
    "    local -a typed=(\"${(@Q)words[2,CURRENT-1]}\" \"${(Q)PREFIX}\") answer offered\n"
    "    whence -p -- \"$program\" >/dev/null || program=berth\n"
    "    answer=(${(f)\"$(\"$program\" __complete \"${typed[@]}\" 2>/dev/null)\"})\n"
    "    offered=(${answer[1,-2]/$'\\t'/:})\n"
    "    compset -P 1 '-*='\n"
    "    case $answer[-1] in\n"
    "    :0) _files ;;\n"
    "    :16) _files -/ ;;\n"
    "    *) _describe berth offered ;;\n"
    "    esac\n"
    "}\n"
    "if [[ $funcstack[1] == _berth ]]; then _berth \"$@\"; else compdef _berth berth; fi\n";

static int run(struct invocation *invocation, struct error *err)
{
    if (flags_parse(invocation, (const struct flag[]){{0}}, 1, err) < 0)
        return -1;
    if (invocation->operands.count == 0)
        return error_set(err, "name the shell: %s completion bash|zsh", cli_program_name());

    const char *shell = invocation->operands.items[0];
    if (text_equal(shell, "bash"))
        fputs(BASH_SCRIPT, stdout);
    else if (text_equal(shell, "zsh"))
        fputs(ZSH_SCRIPT, stdout);
    else
        return error_set(err, "there is completion for bash and zsh, not for \"%s\"", shell);
    return EXIT_ALL_WELL;
}

const struct command COMMAND_COMPLETION = {
    .name = "completion",
    .operands = " bash|zsh",
    .summary = "Print the script that lets a shell complete berth's commands and flags",
    .description = "Prints a script for the shell to load. Completing contacts no cluster. The "
                   "kubectl plugin\n"
                   "needs no script but kubectl's own, with kubectl_complete-berth on the PATH.",
    .example = "source <(berth completion bash)",
    .run = run,
};
