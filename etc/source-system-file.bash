# shellcheck shell=bash
# How torch-env sources a file of the site's while it reads a job script. Such a file may source one of the
# user's, so this shell ends before the first command of any file that the user owns.
__ours=${BASH_SOURCE[0]} __file=${TORCH_ENV_SOURCED:?}
unset TORCH_ENV_SOURCED
set -o functrace
((EUID == 0)) ||
    trap 'if [[ ${BASH_SOURCE[0]-} != "$__ours" && -f ${BASH_SOURCE[0]-} && -O ${BASH_SOURCE[0]} ]]; then
              kill -KILL $$ $BASHPID
          fi' DEBUG
# shellcheck source=/dev/null
. "$__file"
trap - DEBUG
