# shellcheck shell=bash

_seactl_offer() {
    local word
    while read -r word; do
        [[ $word != "$1"* ]] || COMPREPLY+=("$word")
    done
}

_seactl_session_names() {
    seactl list 2>/dev/null | awk 'NR > 1 { print $1 }'
}

_seactl_complete() {
    local kind=$1 typed=$2
    case $kind in
    *\|*) _seactl_offer "$typed" <<<"${kind//|/$'\n'}" ;;
    name) _seactl_offer "$typed" < <(_seactl_session_names) ;;
    session) _seactl_complete name "$typed" && _filedir seadb ;;
    file) _filedir ;;
    folder) _filedir -d ;;
    program) _seactl_offer "$typed" < <(compgen -c -- "$typed") && _filedir ;;
    pid) _seactl_offer "$typed" < <(cd /proc && printf '%s\n' [0-9]*) ;;
    unit) _seactl_offer "$typed" < <(systemctl list-unit-files --type=service --no-legend 2>/dev/null | cut -d' ' -f1) ;;
    esac
}

_seactl() {
    # shellcheck disable=SC2034 # _init_completion sets them all
    local cur prev words cword split command kind i
    _init_completion -s || return
    command=${words[1]}
    if [[ ${words[0]##*/} == seatraced ]]; then
        command=seatraced
    elif ((cword == 1)) || [[ $command == help ]]; then
        _seactl_offer "$cur" < <(_seactl_words seactl)
        return
    fi
    for ((i = 2; i < COMP_CWORD; i++)); do
        if [[ ${COMP_WORDS[i]} == -- ]]; then
            _command_offset $((i + 1))
            return
        fi
    done
    kind=$(_seactl_value_kind "$command:$prev")
    if [[ $kind ]]; then
        _seactl_complete "$kind" "$cur"
    elif [[ $cur == -* ]]; then
        _seactl_offer "$cur" < <(_seactl_words "$command")
    elif [[ $split != true ]]; then
        _seactl_complete "$(_seactl_operand_kind "$command")" "$cur"
    fi
}

complete -F _seactl seactl seatraced
