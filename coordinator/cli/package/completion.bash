# Completes commands, flags and their choices from the program's own help, and file names otherwise.
# shellcheck shell=bash

_lightfarm() {
    local program=${1/#\~/$HOME} word=$2 previous=$3 subcommand=${COMP_WORDS[1]} choices
    if ((COMP_CWORD == 1)); then
        choices="--help --version $("$program" --help | sed -En 's/^  ([a-z]+) .*/\1/p')"
    elif [[ $word == -* ]]; then
        choices="--help $("$program" help "$subcommand" | sed -En 's/^  (-o, )?(--[a-z-]+).*/\2/p')"
    elif [[ $previous =~ ^--[a-z-]+$ ]]; then
        choices=$("$program" help "$subcommand" | sed -En "s/^  $previous ([a-z]+(\|[a-z0-9]+)*)[| ].*/\1/p" | tr '|' ' ')
    fi
    mapfile -t COMPREPLY < <(compgen -W "${choices-}" -- "$word")
}

complete -o default -F _lightfarm lightfarm
