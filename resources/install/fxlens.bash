# Bash completion for fxlens. It reads the program's own help, so it always knows every flag.

_fxlens() {
    local current=$2 previous=$3 commands command=() words
    commands=$("$1" --help | awk 'tolower($0) == "subcommands:" { on = 1 } on && /^  [a-z]/ { print $1 } on && /^FILE/ { exit }')
    [[ $COMP_CWORD -gt 1 && " ${commands//$'\n'/ } " == *" ${COMP_WORDS[1]} "* ]] && command=("${COMP_WORDS[1]}")

    if [[ $current == -* ]]; then
        words=$("$1" "${command[@]}" --help | grep -E '^ {1,20}-' | grep -oE '[ ,]--[a-z][a-z-]*' | cut -c 2-)
    elif [[ $previous == --* ]]; then
        words=$("$1" "${command[@]}" --help |
            awk -v flag="$previous" '$1 == flag && $2 ~ /^[a-z-]+(\|[a-z-]+)+$/ { gsub(/\|/, " ", $2); print $2 }')
    elif ((COMP_CWORD == 1)); then
        words=$commands
    fi
    # With no match, the shell completes the names of files.
    mapfile -t COMPREPLY < <(compgen -W "${words:-}" -- "$current")
}

complete -o default -F _fxlens fxlens
