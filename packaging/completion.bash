# shellcheck shell=bash disable=SC2154 # the tables come first in the installed file

_stallwatch_offer() { mapfile -t COMPREPLY < <(compgen -W "$1" -- "$2"); }

# VALUE, as the help writes it, and what has been typed of it. Paths are left to readline.
_stallwatch_value() {
    case $1 in
    *[a-z]\|*) _stallwatch_offer "${1//|/ }" "$2" ;;
    DIR | DIRS) compopt -o dirnames ;;
    *FILE* | *PATH* | *CUBE* | *TRACE*) compopt -o default ;;
    esac
}

# The command line that `record` runs, which begins at this word.
_stallwatch_recorded() {
    if declare -F _command_offset >/dev/null; then
        _command_offset "$1"
    elif (($1 == COMP_CWORD)) && [[ $2 != */* ]]; then
        mapfile -t COMPREPLY < <(compgen -c -- "$2")
    else
        compopt -o default
    fi
}

_stallwatch() {
    local typed=$2 program=${1##*/} command=stallwatch parent='' value='' options=yes at word
    local commands=${_stallwatch_commands[stallwatch]}
    [[ $program == stallwatch-record ]] && command='stallwatch record' commands=''
    [[ $program == stallwatch-mpi ]] && commands=analyze
    COMPREPLY=()

    # Bash makes words of their own of '=' and ':'. What stands after one goes on with the word before.
    for ((at = 1; at < COMP_CWORD; at++)); do
        word=${COMP_WORDS[at]}
        if [[ $word == [=:] ]]; then
            value=${value:-ANY}
        elif [[ $value ]]; then
            [[ ${COMP_WORDS[at + 1]} == : ]] || value=''
        elif [[ $options && $word == -- ]]; then
            options=''
        elif [[ $options && $word == -?* ]]; then
            value=${_stallwatch_values["$command $word"]-}
        elif [[ " $commands " == *" $word "* ]]; then
            [[ $command == stallwatch ]] || parent=$command
            command+=" $word"
            commands=${_stallwatch_commands[$command]-}
        elif [[ $command == 'stallwatch record' ]]; then
            break
        fi
    done

    if [[ $value ]]; then
        _stallwatch_value "$value" "$typed"
    elif ((at == COMP_CWORD)) && [[ $options && $typed == -* ]]; then
        _stallwatch_offer "${_stallwatch_flags[$command]-} ${parent:+${_stallwatch_flags[$parent]-}}" "$typed"
    elif [[ $commands ]]; then
        _stallwatch_offer "$commands" "$typed"
    elif [[ $command == 'stallwatch record' ]]; then
        _stallwatch_recorded "$at" "$typed"
    else
        compopt -o default
    fi
    return 0
}

complete -F _stallwatch stallwatch stallwatch-record stallwatch-mpi
