"""A token, wherever it is typed, shows in no report, no JSON, no log line and no process's arguments."""

import socket

import pytest

from support import facts, paths
from support.files import call

TOKEN = "hf_S3CR3Tmarked"
OPTIONS = ("--torch-env=cu121", "--gres=gpu:1")
VARIABLES = {name: TOKEN for name in ("HF_TOKEN", "WANDB_API_KEY", "PET_RDZV_CONF", "PYTHON_TOKEN")}

# Each line is doomed, or stops the reading, so that there is something to say about it.
LINES = [
    "python3 train.py --hub_token $HF_TOKEN",
    f"python3 train.py --hub_token={TOKEN}",
    "python3 -c \"import absent; login('$HF_TOKEN')\"",
    "python3 -c \"login('$HF_TOKEN'\"",
    "python3 -X token=$HF_TOKEN -W ignore:$HF_TOKEN -m absent $HF_TOKEN",
    "python3 missing.py $HF_TOKEN",
    "python3 me:$HF_TOKEN@example.org/train.py",
    "python3 -m https://me:$HF_TOKEN@example.org/train.py",
    'python3 "train.py --token=$HF_TOKEN"',
    'python3 "train.py $HF_TOKEN"',
    'python3 "train $HF_TOKEN"',
    'python3 -m "absent --token=$HF_TOKEN"',
    'python3 "-m json.tool $HF_TOKEN"',
    'python3 "--token $HF_TOKEN" train.py',
    'python3 "-u train.py $HF_TOKEN"',
    './torchrun -m "absent $HF_TOKEN"',
    "python3 KEY=$HF_TOKEN train.py",
    "python3 keyed.py",
    "python3 - $HF_TOKEN <<END\nimport absent\nlogin('$HF_TOKEN')\nEND",
    "export API_KEY=$HF_TOKEN\nKEY=$HF_TOKEN python3 train.py",
    "env KEY=$HF_TOKEN timeout 9 python3 train.py",
    "srun --comment=$HF_TOKEN python3 train.py $HF_TOKEN",
    "srun --export=ALL,KEY=$HF_TOKEN python3 train.py",
    "bash -c \"python3 train.py $HF_TOKEN\"",
    "./torchrun --nproc-per-node=8 --rdzv-conf token=$HF_TOKEN train.py $HF_TOKEN",
    "./apptainer exec --env KEY=$HF_TOKEN image.sif python3 train.py $HF_TOKEN",
    "./apptainer exec docker://me:$HF_TOKEN@example.org/image python3 train.py",
    "huggingface-cli login --token $HF_TOKEN\npython3 train.py",
    "conda run --key $HF_TOKEN python3 train.py",
    "conda activate $HF_TOKEN\npython3 train.py",
    "module help $HF_TOKEN\npython3 train.py",
    "module load cuda token=$HF_TOKEN\npython3 train.py",
    "cd $HF_TOKEN\npython3 train.py",
    "source keys.sh $HF_TOKEN\npython3 train.py $KEY",
    "export $(grep -v '^#' keys.env | xargs)\npython3 train.py $KEY",
    "export $(cat keys.env | xargs)\ncd $KEY\n$KEY train.py",
    "export $(cat bare.env)\npython3 train.py",
    f"srun KEY={TOKEN} python3 train.py",
    f"KEY= {TOKEN} python3 train.py",
    f"KEY= Ab/{TOKEN} python3 train.py",
    "source bare.key\npython3 train.py",
    "echo $HF_TOKEN >$HF_TOKEN.py\npython3 train.py",
    "login() { :; }\nlogin $HF_TOKEN\npython3 train.py",
]


@pytest.fixture
def log(cluster, modules):
    """The site's log, with node facts and a user's project."""
    modules.standard()
    cluster.write("train.py", "import absent\n")
    cluster.write("keyed.py", f"import absent  # {TOKEN}\nkey = '{TOKEN}'\n")
    cluster.write("keys.sh", f"KEY={TOKEN}\n")
    cluster.write("keys.env", f"# ours\nKEY={TOKEN}\n")
    cluster.write("bare.env", f"KEY = {TOKEN}\n")
    cluster.write("bare.key", f"{TOKEN}\n")
    cluster.write("torchrun", "#!/usr/bin/python3\n", 0o755)
    cluster.write("apptainer", "#!/bin/sh\n", 0o755)
    call("/usr/bin/python3", "-m", "venv", "--without-pip", cluster.work / "other")
    cluster.env.update(VARIABLES, VIRTUAL_ENV=str(cluster.work / "other"))
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as listener:
        listener.bind(str(paths.APPS / "log"))
        (paths.APPS / "log").chmod(0o666)
        facts.collect(cluster, f'syslog = "{paths.APPS}/log"')
        yield listener


@pytest.mark.parametrize("line", LINES)
def test_a_token_in_a_job_script(cluster, log, line):
    cluster.write("job.sh", f"#!/bin/bash\n#SBATCH --comment={TOKEN}\n{line}\n")
    traced = ("strace", "--follow-forks", "--trace=execve", "--string-limit=99999", "--output=trace")
    check = (paths.TORCH_ENV, "check", "--env=cu121", "--skip=device,driver")
    text = cluster.run(*traced, *check, "job.sh")
    assert "[" in text.stderr or "not checked" in text.stderr, text
    arguments = (cluster.work / "trace").read_text()
    assert arguments.count("execve(") > 1

    as_json = cluster.run(*check, "--json", "job.sh", TOKEN)
    submitted = cluster.run("sbatch", "--test-only", *OPTIONS, f"--export=ALL,KEY={TOKEN}", "job.sh", TOKEN)
    shown = [text.stderr, arguments, as_json.stdout, submitted.stderr, log.recv(9999).decode()]
    assert not [each for each in shown if TOKEN in each]


@pytest.mark.parametrize("command", [
    ("python3", "train.py", "--token", TOKEN),
    ("env", f"KEY={TOKEN}", "python3", "-c", f"import absent; '{TOKEN}'"),
    ("./torchrun", f"--rdzv-conf=token={TOKEN}", "train.py"),
    ("./apptainer", "exec", "absent.sif", "x", TOKEN)])
def test_a_token_in_a_steps_command(cluster, log, command):
    job = cluster.srun(*OPTIONS, "--torch-check=warn", *command)
    ours = job.stderr.partition("Traceback")[0]
    assert "warning[" in ours and TOKEN not in ours + log.recv(9999).decode() + log.recv(9999).decode(), job


@pytest.mark.parametrize("command", [
    (f"python3 train.py --token {TOKEN}",), (f"python3 --token={TOKEN} train.py",),
    (f"KEY={TOKEN}", "python3", "train.py"), (f"./train.py {TOKEN}/",)])
def test_a_token_in_the_place_of_the_program(cluster, log, command):
    job = cluster.torch_env("check", "--env=cu121", "--skip=device,driver", "--json", "--", *command)
    assert command[0][:4] in job.stdout and TOKEN not in job.stdout + job.stderr, job
