# shellcheck shell=bash disable=SC2317
# How torch-env previews a script: see preview_script in prolog/profile/preview.cpp. Before each command, the
# user's folders are hidden from the search paths, and a file of the user's is made to return.
__file=${_TORCH_ENV_SOURCED:?} __hidden=${_TORCH_ENV_HIDDEN:?} __ours=${BASH_SOURCE[0]} __seen='' __paths=''
exec 18>&2  # _TORCH_ENV_TOLD, since the script may silence what it sources

# As is_users_own in prolog/core/ownership.hpp.
__is_own() {
    local path=$1
    ((EUID != 0)) && [[ -e $path && $path != "${_TORCH_ENV_SITE:-/dev/null}"/* ]] || return 1
    [[ -O $path ]] && return
    [[ $path == */* ]] || path=./$path
    [[ -d $path ]] || path=${path%/*}/
    until [[ -O $path ]]; do
        [[ -d $path && ! $path -ef $path/.. ]] || return 1
        path+=/..
    done
}

__hide_own() {
    local rest=${!1-}: entry list=''
    [[ ${!1-} ]] || return 0
    while [[ $rest ]]; do
        entry=${rest%%:*} rest=${rest#*:}
        if [[ $entry != /* ]] || __is_own "$entry"; then entry=$__hidden$entry; fi
        list+=:$entry
    done
    printf -v "$1" %s "${list#:}"
}

# Its status is that of a DEBUG trap: 2 makes the file return.
# shellcheck disable=SC2016,SC2088
__watch() {
    if [[ $1 != "$__seen" && $1 != "$__ours" && -f $1 ]] && __is_own "$1"; then
        ((_TORCH_ENV_FOR_JOB)) || {
            printf '\n@torch-env-withheld own %s\n' "$1" >&18
            return 2
        }
    fi
    __seen=$1
    if [[ $__paths != "${PATH-} ${PYTHONPATH-}" ]]; then
        __hide_own PATH
        __hide_own PYTHONPATH
        __paths="${PATH-} ${PYTHONPATH-}"
    fi
    if [[ ${HOME-} == "$__hidden"* && ($2 == *'$HOME'* || $2 == *'${HOME'* || $2 == *'~/'*) ]]; then
        printf '\n@torch-env-withheld query\n' >&18
    fi
}

shopt -s extdebug
set -o functrace
trap '__watch "${BASH_SOURCE[0]-}" "$BASH_COMMAND"' DEBUG
# shellcheck source=/dev/null
. "$__file"
__status=$?
trap - DEBUG
shopt -u extdebug
unset -f __is_own __hide_own __watch
return "$__status"
