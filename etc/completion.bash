# shellcheck shell=bash
# Bash completion for torch-env. Commands, options, profiles and checks are asked of the program itself.

# Keeps the lines of standard input that start with $1. compgen -W would expand them.
_torch_env_matching() {
    local line
    COMPREPLY=()
    while IFS= read -r line; do
        [[ $line == "$1"* ]] && COMPREPLY+=("$line")
    done
    return 0
}

_torch_env() {
    local program=$1 word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]}
    local command=${COMP_WORDS[1]} earlier
    COMPREPLY=()
    # Bash splits --env=cu at the equals sign.
    [[ $word == = ]] && word=
    [[ $before == = ]] && before=${COMP_WORDS[COMP_CWORD - 2]}
    for earlier in "${COMP_WORDS[@]:0:COMP_CWORD}"; do
        [[ $earlier == -- ]] && return
    done

    if ((COMP_CWORD == 1)); then
        _torch_env_matching "$word" < <("$program" --help | sed -n '/^Commands:/,$s/^  \([a-z]\+\) .*/\1/p')
    elif [[ $word == -* ]]; then
        _torch_env_matching "$word" < <("$program" "$command" --help 2>/dev/null |
            sed -n 's/^ \{1,10\}\(-h, *\)\?\(--[a-z-]\+\).*/\2/p')
    elif [[ $before == --env || $before == resolve ]]; then
        _torch_env_matching "$word" < <("$program" list 2>/dev/null | sed '1d; s/ .*//'; echo auto)
    elif [[ $before == --skip || $command == explain ]]; then
        _torch_env_matching "$word" < <("$program" explain 2>/dev/null)
    elif [[ $before == --mode ]]; then
        _torch_env_matching "$word" < <(printf '%s\n' enforce warn off)
    elif [[ $before == --bind ]]; then
        _torch_env_matching "$word" < <(printf '%s\n' auto off)
    fi
}

complete -o bashdefault -o default -F _torch_env torch-env
