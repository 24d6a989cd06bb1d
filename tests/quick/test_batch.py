"""batch.*: the mistakes in a job script that come before its Python."""

import pytest

from support.cases import Case, cases
from support.environments import bare_venv
from support.files import write
from support.manual import check

CONDA = "source conda/etc/profile.d/conda.sh\n"


def judge(host, modules, lines="", option="--time=5", shell="bash"):
    modules.add("tools/1.2")
    bare_venv(host.work / "project/venv")
    for name in ("etc/profile.d/conda.sh", "conda-meta/history", "envs/llm/conda-meta/history",
                 "envs/mkl/conda-meta/history"):
        host.write(f"conda/{name}", "")
    write(host.work / "conda/envs/mkl/etc/conda/activate.d/mkl.sh", "export BACKUP=${MKL_INTERFACE_LAYER}\n")
    host.write("job.sh", f"#!/bin/{shell}\n#SBATCH {option}\n{lines}\npython3 -c pass\n")
    return check(host, "--", "./job.sh")


SOUND = {"lines": f"set -eu\nmodule load tools/1.2\n{CONDA}conda activate llm\ncd project\n"
                  ". venv/bin/activate\necho $CONDA_EXE"}

test_batch = cases(
    judge,
    Case("warning batch.output", {"option": "--output=/absent/%j.out"}, fix="mkdir -p /absent"),
    Case("warning batch.chdir", {"option": "--chdir=porject --output=/dev/null"}, fix="/project"),
    Case("warning batch.late-option", {"lines": "set -e\n#SBATCH --gres=gpu:1"}, shows="--gres"),
    Case("warning batch.module", {"lines": "module load tools/1.3"}, SOUND, fix="module load tools/1.2"),
    Case("error batch.module", {"lines": "set -e\nml tolls"}, SOUND, "job.sh:4", "module load tools"),
    Case("error batch.environment", {"lines": CONDA + "conda activate lllm || exit"}, SOUND, fix=" llm"),
    Case("warning batch.file", {"lines": ". project/.venv/bin/activate"}, SOUND, fix="project/venv/bin/"),
    Case("error batch.file", {"lines": "exec bash jbo.sh"}, SOUND, fix="job.sh"),
    Case("error batch.file", {"lines": "exec project/venv/pyvenv.cfg"}, SOUND, fix="chmod +x"),
    Case("error batch.file", {"lines": "set -e\nRUN='A=1 python3 -V'; $RUN"}, SOUND, fix="env NAME=VALUE"),
    Case("error batch.file", {"lines": "srun A=1 python3 -V || exit"}, SOUND, fix="env NAME=VALUE"),
    Case("warning batch.file", {"lines": "echo '#!/bin/sh' >new.sh; ./new.sh"},
         {"lines": "echo '#!/bin/sh' >new.sh; chmod +x new.sh; ./new.sh"}, fix="chmod +x"),
    Case("warning batch.file", {"lines": ". project/venv/bin/activate; pip list"}, SOUND, fix="uv pip"),
    Case("warning batch.file", {"lines": "project/venv/bin/python -m pip freeze"},
         {"lines": "project/venv/bin/python -m pip freeze || true"}, fix="uv pip"),
    Case("warning batch.folder", {"lines": "cd porject"}, SOUND, fix="/project"),
    Case("error batch.folder", {"lines": "set -e\npython3 -V >out 2>logs/$SLURM_JOB_ID.txt"},
         {"lines": "set -e\nmkdir logs\npython3 -V >logs/$SLURM_JOB_ID.txt"}, fix="/logs"),
    Case("error batch.unset-variable", {"lines": f"set -u\n{CONDA}conda activate mkl"}, SOUND, "MKL_", "+u"),
    Case("error batch.shell", {"lines": "set -e\nconda activate llm"}, SOUND, fix="conda.sh"),
    Case("error batch.shell", {"lines": "set -e\nsource project/venv/bin/activate", "shell": "dash"}, SOUND),
)


@pytest.mark.parametrize("lines", ["module load absent || module load tools", "cd absent || true",
                                   '[ "$(hostname)" = other ] && module load absent'])
def test_a_mistake_that_the_script_allows_for_is_not_spoken_of(host, modules, lines):
    assert judge(host, modules, lines).verdict == "pass"


@pytest.mark.parametrize("lines", ["chmod +x $(ls); ./tool.sh", "mkdir real; cd link",
                                   "mkdir real; python3 -V >link/log"])
def test_what_an_earlier_line_may_mend_is_no_mistake(host, modules, lines):
    host.write("tool.sh", "#!/bin/bash\n")
    (host.work / "link").symlink_to("real")
    assert judge(host, modules, f"set -e\n{lines}").verdict == "pass"


@pytest.mark.parametrize("setting, is_mistake", [("quiet: true", True), ("{envs_dirs: [/far]}", False)])
def test_settings_that_are_not_read_may_know_the_environment(host, modules, setting, is_mistake):
    write(host.home / ".config/conda/condarc", setting)
    assert ("batch.environment" in judge(host, modules, CONDA + "conda activate other").said) == is_mistake


def test_the_options_are_judged_for_a_saved_node_too(host, modules):
    judge(host, modules, "set -e\n#SBATCH --gres=gpu:1")
    host.write("node.json", host.torch_env("node", "--json").stdout)
    assert "warning batch.late-option" in check(host, "--node=node.json", "--", "./job.sh").said


@pytest.mark.parametrize("lines, verdict", [
    ('conda activate llm; cd "${BACKUP:-absent}"', "fail"),
    ('conda activate mkl; cd "${BACKUP:-absent}"', "pass"),
    ("BACKUP=absent; conda activate mkl; cd $BACKUP", "pass"),
    ("conda activate mkl; BACKUP=absent; cd $BACKUP", "fail"),
    ("conda activate mkl; bash -c 'cd ${BACKUP:-absent}'", "pass")])
def test_a_variable_that_a_package_sets_is_unknown(host, modules, lines, verdict):
    assert judge(host, modules, f"set -e\n{CONDA}{lines}").verdict == verdict


def test_a_mode_that_sbatch_would_not_take(host):
    host.write("job.sh", "#!/bin/bash\n#SBATCH --torch-check=gentle\ntrue\n")
    job = host.torch_env("check", "--", "./job.sh")
    assert job.code == 64 and "enforce, warn or off" in job.stderr, job


def test_slurm_may_make_the_folder_of_the_jobs_own_log(host, modules):
    assert "batch.folder" not in judge(host, modules, "python3 -V >logs/a.txt", "--output=logs/%j.out").said


def test_a_question_that_the_script_asks_may_have_any_answer(host, modules):
    assert judge(host, modules, "python3 -c 'import absent' || echo without").verdict == "pass"


def test_a_question_whose_answer_leaves_nothing_to_do_is_spoken_of(host, modules):
    assert "warning script.import" in judge(host, modules, "python3 -c 'import absent' || exit 0").said


def test_nothing_is_said_of_a_way_that_the_answer_rules_out(host, modules):
    write(bare_venv(host.work / "other") / "of_other.py", "")
    host.write("train.py", "import of_other\n")
    lines = "python3 -c 'import of_other' || . other/bin/activate\nexec python3 train.py"
    assert judge(host, modules, lines).verdict == "pass"


@pytest.mark.parametrize("between", ["", "conda activate llm; conda deactivate"])
@pytest.mark.parametrize("setting, said", [
    ("", ""), ("auto_activate: True  # as ever", ""), ("auto_activate_base: false", "error script.import"),
    ('{"auto_activate": "off", "quiet": true}', "error script.import"),
    ("auto_activate: maybe", "warning script.import"), ("default_activation_env: llm", "")])
def test_the_hook_of_conda_activates_its_base_unless_told_not_to(host, modules, setting, said, between):
    write(bare_venv(host.work / "conda") / "of_base.py", "")
    host.write("conda/bin/conda", "", 0o755)
    host.write("train.py", "import of_base\n")
    write(host.home / ".condarc", setting)
    lines = f'eval "$(conda/bin/conda shell.bash hook)"\n{between}\nexec python3 train.py'
    assert judge(host, modules, lines).said.replace("note python.no-torch", "").strip(", ") == said
