"""Commands that report, from inside a job, what the job was given."""

import json
import shlex
from pathlib import Path

from .files import variables_in
from .user import Job, User

PYTHON = "/usr/bin/python3"
STANDARD = ["gcc/11.3.0", "cuda/12.1.1", "cudnn/8.9.7"]

# A binary, so that it is judged like any program that we know nothing of.
PRINT_ENVIRONMENT = ("/usr/bin/env", "-0")
# For where several steps or tasks share an output: saves the environment and prints one line, the file's
# name. Slurm would interleave longer lines.
ENVIRONMENT_LINE = shlex.join(["/usr/bin/perl", "-MJSON::PP", "-MCwd", "-e",
                               '$name = getcwd . "/env-$$"; open(OUT, ">", $name) or die; '
                               'print OUT encode_json(\\%ENV); print "$name\\n"'])


def unread_script(user: User) -> Path:
    """Runs its arguments. torch-env cannot read it, so it holds the profile to providing CUDA's libraries."""
    return user.write("unread", "#!/usr/bin/perl\nexec @ARGV if @ARGV;\n", 0o755)


def environment_of(job: Job) -> dict[str, str]:
    """Of a job that ran PRINT_ENVIRONMENT."""
    assert job.code == 0 and job.stdout, job
    return variables_in(job.stdout)


def environments_of(job: Job) -> list[dict[str, str]]:
    """Of a job that ran ENVIRONMENT_LINE, and printed nothing else."""
    assert job.code == 0 and job.stdout, job
    return [json.loads(Path(line).read_text()) for line in job.stdout.splitlines()]


def loaded(environment: dict[str, str]) -> list[str]:
    """Those that the module system counts, and then those that the job was lent."""
    names = [name for variable in ("LOADEDMODULES", "TORCH_ENV_LENT")
             for name in environment.get(variable, "").split(":") if name]
    return list(dict.fromkeys(names))


def libraries(environment: dict[str, str]) -> list[str]:
    return environment.get("LD_LIBRARY_PATH", "").split(":")
