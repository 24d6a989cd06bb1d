# shellcheck shell=bash disable=SC1090
# Sources the scripts that activate the environment named in --torch-env. Only a job that is starting comes here.

module() { eval "$("${LMOD_CMD:-$MODULES_CMD}" bash "$@")"; }
ml() { module load "$@"; }

IFS=: read -ra __scripts <<<"$_TORCH_ENV_UNRUN"
for __file in "${__scripts[@]}"; do
    # Those that leave the earlier conda environment expect to be still in it.
    if [[ $__file == */deactivate.d/* ]]; then
        CONDA_PREFIX=${__file%/etc/conda/*} . "$__file"
    else
        . "$__file"
    fi
done
