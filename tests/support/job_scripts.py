"""Job scripts in the styles that users write, each with a line that can be sound or doomed.

{env} is a venv and {name} a conda environment: the one that has the package six, or one that lacks it.
{other} is the other conda environment.
Every train.py imports six. `followed` is whether the reader should get to the end.
"""

from dataclasses import dataclass, field

DEBIAN_BASHRC = ("case $- in\n    *i*) ;;\n      *) return;;\nesac\n"
                 "HISTCONTROL=ignoreboth\nshopt -s histappend\n")
RED_HAT_BASHRC = """\
if [ -f /etc/bashrc ]; then
    . /etc/bashrc
fi
if ! [[ "$PATH" =~ "$HOME/.local/bin:$HOME/bin:" ]]
then
    PATH="$HOME/.local/bin:$HOME/bin:$PATH"
fi
export PATH
if [ -d ~/.bashrc.d ]; then
    for rc in ~/.bashrc.d/*; do
        if [ -f "$rc" ]; then
            . "$rc"
        fi
    done
fi
unset rc
alias ll='ls -l'
"""


@dataclass
class Script:
    text: str
    followed: bool = True
    files: dict[str, str] = field(default_factory=dict)  # "~/.bashrc" gets a real `conda init` after it
    options: tuple[str, ...] = ()

    @property
    def needs_conda(self) -> bool:
        return "{name}" in self.text


ACTIVATE = "source {env}/bin/activate\n"

SCRIPTS = {
    "venv": Script(ACTIVATE + "python train.py\n"),
    "venv by path": Script("{env}/bin/python -u train.py --epochs 3 > log.txt 2>&1\n"),
    "purge, load, venv": Script("module purge\nmodule load gcc/11.3.0 cuda/12.1.1\n" + ACTIVATE
                                + "python train.py"),
    "a module gives python": Script("ml python/{env}\nml\npython train.py\n"),
    "module use": Script("module use ./mine\nmodule load own\npython train.py\n", followed=False,
                         files={"mine/own.lua": 'load("python/{env}")'}),
    "banner and tidying": Script('echo "Job $SLURM_JOB_ID on $(hostname) at `date`"\nmkdir -p logs\n'
                                 + ACTIVATE
                                 + "which python\npython --version\npython train.py | tee logs/out\n"
                                 "echo done\ncp logs/out result\n"),
    "variables and cd": Script('ROOT="$SLURM_SUBMIT_DIR"\nENV=${{ENV_NAME:-{env}}}\ncd "$ROOT/src"\n'
                               '. ../$ENV/bin/activate\nexec python main.py\n',
                               files={"src/main.py": "import six"}),
    "export PATH": Script("export PATH=$PWD/{env}/bin:$PATH\nexport OMP_NUM_THREADS=$SLURM_CPUS_ON_NODE\n"
                          "python -m train\n"),
    "PYTHONPATH": Script("export PYTHONPATH=$(pwd)/{env}/lib/python3.11/site-packages:$PYTHONPATH\n"
                         "lacks/bin/python train.py\n"),
    "strict mode": Script("set -euo pipefail\ntrap 'echo bye' EXIT\n" + ACTIVATE
                          + "time python train.py \\\n  --lr 0.1 \\\n  --out \"$HOME/run 1\"\n/bin/true\n"),
    "srun": Script(ACTIVATE + "srun -n 1 --cpu-bind=none -u python train.py\n"),
    "setup file and $CMD": Script(
        'source setup.sh\nCMD="python train.py --host $MASTER_ADDR"\nsrun $CMD\n',
        files={"setup.sh": ACTIVATE + "export MASTER_ADDR=$(scontrol show hostnames $SLURM_JOB_NODELIST | "
               "head -n 1)\nexport MASTER_PORT=$((10000 + SLURM_JOB_ID % 1000))\n"}),
    "srun bash -c": Script(
        "srun bash -c 'source {env}/bin/activate && python train.py --rank $SLURM_PROCID'\n"),
    "inner script": Script("bash run.sh {env}\n",
                           files={"run.sh": 'cd "$(dirname "$0")"\n$1/bin/python train.py\n'}),
    "array": Script(ACTIVATE + "SEEDS=(1 2 3)\npython train.py --seed ${{SEEDS[$SLURM_ARRAY_TASK_ID]}}\n",
                    options=("--array=0",)),
    "sweep": Script(ACTIVATE + "for lr in 0.1 0.01; do\n  python train.py --lr $lr\ndone\n"),
    "guard and status": Script('if [ ! -d "$HOME" ]; then echo "no home"; exit 1; fi\n' + ACTIVATE
                               + "cat <<EOF\npip install x\nEOF\n"
                               "python train.py || {{ echo failed; exit 3; }}\n"),
    "sh": Script("#!/bin/sh\n. ./{env}/bin/activate\nFOO=1 python train.py &\nwait $!\n"),
    "login shell": Script("#!/bin/bash -l\nmodule load python/{env}\npython train.py\n"),
    "edited activate": Script("source edited/bin/activate\npython train.py\n"),
    "conda.sh": Script("source {conda}/etc/profile.d/conda.sh\nconda activate {name}\npython train.py\n"),
    "module, source activate": Script("module purge\nmodule load anaconda\nsource activate {name}\n"
                                      "python train.py\n"),
    "conda hook": Script('module load anaconda\neval "$(conda shell.bash hook)"\nconda activate {name}\n'
                         "srun python train.py\n"),
    "conda info --base": Script('module load anaconda\nsource "$(conda info --base)/etc/profile.d/conda.sh"\n'
                                "conda activate {name} && python train.py\n"),
    "Red Hat's bashrc": Script("source ~/.bashrc\nconda activate {name}\npython train.py\n",
                               files={"~/.bashrc": RED_HAT_BASHRC}),
    "Debian's bashrc": Script("source ~/.bashrc\n" + ACTIVATE + "conda activate {name}\npython train.py\n",
                              files={"~/.bashrc": DEBIAN_BASHRC}),
    "branches": Script("if [ $SLURM_JOB_ID = 0 ]; then R=--resume; else R=; fi\n"
                       "if [ -f checkpoint ]; then E=lacks; else E={env}; fi\n$E/bin/python train.py $R\n"),
    "function": Script('python() {{ {env}/bin/python "$@"; }}\npython train.py\n'),
    "options and arrays": Script(
        'set -- -e {env} rest\nwhile getopts e: o; do case $o in e) E=$OPTARG;; esac; done\n'
        'shift $((OPTIND - 1))\nCMD=("$E/bin/python" train.py "$@")\n"${{CMD[@]}}"\n'),
    "copies its data": Script("mkdir -p data out\ncp -r data out/\nrm -rf out/old\n"
                              "{env}/bin/python train.py\n"),
    "here-document": Script("{env}/bin/python - <<EOF\nimport train\nEOF\n"),
    "multi-prog": Script("srun -n1 --multi-prog tasks\n",
                         files={"tasks": "0 {env}/bin/python train.py %t\n"}),
    "node-local copy": Script("export TMPDIR=$(mktemp -d -p .)\ncp train.py $TMPDIR\n"
                              "E=$PWD/{env}\ncd $TMPDIR\n$E/bin/python train.py\n"),
    "copies its venv": Script('D=$PWD/copy$SLURM_JOB_ID\nmkdir "$D"\ncp -r {env} src "$D"\ncd "$D/src"\n'
                              '. "$D/{env}/bin/activate"\npython main.py\n', files={"src/main.py": ""}),
    "conda deactivate": Script("source {conda}/etc/profile.d/conda.sh\nconda activate {name}\n"
                               "conda activate {other}\nconda deactivate\npython train.py\n"),
    "CONDA_PREFIX": Script('eval "$({conda}/bin/conda shell.bash hook)"\necho "$CONDA_PREFIX"\n'
                           'conda activate {name}\n"$CONDA_PREFIX/bin/python" train.py\n'),
    "made if missing": Script("source {conda}/etc/profile.d/conda.sh\n"
                              "conda env list | grep -q '^llm ' || conda env create -f absent.yml\n"
                              "conda activate {name}\npython train.py\n"),
    "a login's variables": Script(ACTIVATE + "python train.py\n", options=("--export=NONE",)),
    "stray lines": Script("{env}/bin/python train.py\n  --epochs 3\necho done\n"),
    # These cannot be followed. In several, the broken-looking environment is mended on the way.
    "builds its venv": Script("python3 -m venv --without-pip new\n"
                              "cp {env}/lib/*/site-packages/*.py new/lib/*/site*\n"
                              "new/bin/python train.py\n", False),
    "installs": Script("cp {env}/lib/*/site-packages/*.py .\nlacks/bin/python train.py\n", False),
    "writes its program": Script("cat > made.py <<EOF\nimport train\nEOF\n{env}/bin/python made.py\n", False),
    "a module's function": Script("source lacks/bin/activate\nmodule load wrapped/{env}\npython train.py\n",
                                  False),
    "adds to its copy": Script("D=$(mktemp -d -p $PWD)\ncp train.py {env}/lib/*/site-packages/*.py $D\n"
                               "E=$PWD/lacks\ncd $D\n$E/bin/python train.py\n", False),
    "conda run": Script("{conda}/bin/conda run -n {name} python train.py\n"),
}

# Each has a command that really fails, or seems to, in a job that does its work all the same.
SURVIVORS = {
    "a failing preamble": "lacks/bin/python train.py\nhas/bin/python train.py\n",
    "a failing report": "has/bin/python train.py\nlacks/bin/python train.py\necho done\n",
    "tolerated": "set -e\nlacks/bin/python train.py || true\nhas/bin/python train.py\n",
    "a fallback": "lacks/bin/python train.py || has/bin/python train.py\n",
    "a generated script": "set -e\nhas/bin/python generate.py\nhas/bin/python made.py\n",
    "an early exit": "has/bin/python train.py\nexit 0\nlacks/bin/python train.py\n",
    "work for its output": 'lacks/bin/python train.py\nSAID=$(has/bin/python train.py)\necho "$SAID"\n',
    "work on a pipe": "lacks/bin/python train.py\ncat <(has/bin/python train.py)\n",
    "a way through a new folder": "set -e\nmkdir -p new\nhas/bin/python new/../train.py\n",
    "a sorted script": "set -e\nsort -o sorted.py train.py\nhas/bin/python sorted.py\n",
    "a trap": "trap 'has/bin/python train.py; exit 0' ERR\nlacks/bin/python train.py\n",
    "an alias": "#!/bin/sh\n. lacks/bin/activate\nalias python=has/bin/python\npython train.py\n",
    "a subshell's venv": "source has/bin/activate\n(source lacks/bin/activate)\npython train.py\n",
    "deactivate": "source has/bin/activate\nsource lacks/bin/activate\ndeactivate\nhas/bin/python train.py\n",
}
