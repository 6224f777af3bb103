# Completion of mpirun and hawser in bash.
# shellcheck shell=bash

# Sets `options`, `operand` and `takes` for mpirun, hawser or a command of it. `takes` has the kind
# of each value of an option, by its name without dashes.
_hawser_describe() {
    options='' operand='' takes=()
    case $1 in
    # @cases@
    esac
}

# _hawser_offer KIND TEXT
_hawser_offer() {
    local how choices
    case $1 in
    none) return ;;
    file | directory | hostname | export) how=(-A "$1") ;;
    program) how=(-A command -A directory) ;;
    *) choices=${1#words:} && how=(-W "${choices//,/ }") ;;
    esac
    mapfile -t COMPREPLY < <(compgen "${how[@]}" -- "$2")
    case $1 in
    file | directory | program) compopt -o filenames ;;
    *=) compopt -o nospace ;;
    esac
}

_hawser() {
    local options operand words word name kinds=() subject=mpirun place='' path
    local -A takes
    COMPREPLY=()
    # Bash's own words are split at = and : too.
    # shellcheck disable=SC2162
    read -a words <<<"${COMP_LINE:0:COMP_POINT}."
    local current=${words[-1]%.}
    unset 'words[-1]'

    [[ ${1##*/} != hawser ]] || subject=hawser
    _hawser_describe "$subject"
    # Another MPI's mpirun has other options.
    path=$(type -P "${words[0]/#\~/$HOME}") && path=$(readlink -f "$path")
    [[ -x ${path%/*}/hawser ]] || place=foreign

    for word in "${words[@]:1}"; do
        if [[ $place == foreign ]]; then
            break
        elif [[ $word == : && $subject == mpirun ]]; then
            place=''
        elif [[ $place ]]; then
            continue
        elif ((${#kinds[@]})); then
            kinds=("${kinds[@]:1}")
        elif [[ $word == -* ]]; then
            name=${word#-} && name=${name#-}
            read -ra kinds <<<"${takes[${name:--}]-}"
        elif [[ $subject == hawser ]]; then
            subject="hawser $word"
            _hawser_describe "$subject"
        elif [[ $operand == program ]]; then
            place=arguments
        fi
    done

    if [[ $place ]]; then
        compopt -o default
    elif ((${#kinds[@]})); then
        [[ ${kinds[0]} == *= && $current == *=* ]] || _hawser_offer "${kinds[0]}" "$2"
    elif [[ $current == -*=* ]]; then
        name=${current%%=*} && name=${name#-} && name=${name#-}
        read -ra kinds <<<"${takes[${name:--}]-none}"
        _hawser_offer "${kinds[0]}" "$2"
    elif [[ $current == -* ]]; then
        _hawser_offer "$options" "$current"
    else
        _hawser_offer "${operand:-none}" "$2"
    fi
}

complete -F _hawser hawser {mpirun,mpiexec,mpirun_rsh}{,.hawser}
