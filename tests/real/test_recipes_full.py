"""The examples of docs/recipes.md as they stand, by the real tools, on a torch that needs modules."""

import re
import shutil

import pytest

from support import accounting, facts, manual, paths, portable, runners, story
from support.environments import bare_venv, site_packages
from support.files import symlink, write
from support.hardware import Machine, NvidiaDriver, two_gpus
from support.manual import GPU

PATIENCE = 400
SITE = "import_seconds = 60"
MISSING = "import not_installed\n"

LIGHTNING = """\
import os, torch, lightning as L

class Model(L.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(1, 1)

    def training_step(self, batch, index):
        os.write(1, b"%d ranks\\n" % torch.distributed.get_world_size())
        return self.layer(batch).sum()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)

{}
trainer.fit(Model(), torch.utils.data.DataLoader(torch.ones(4, 1)))
"""
TRAINER = """\
import os, torch
from transformers import AutoModelForCausalLM, GPT2Config, Trainer, TrainingArguments

model = AutoModelForCausalLM.{}
data = [dict(input_ids=[1, 2], labels=[1, 2])] * 32
Trainer(model, TrainingArguments("out", max_steps=1, ddp_backend="gloo"), train_dataset=data).train()
os.write(1, b"%d ranks\\n" % torch.distributed.get_world_size())
"""
# The submit host lacks the modules, so only the job imports torch.
TRAIN = "def train():\n    import torch\n    return torch.ones(2).sum().item()\n"
HYDRA = f"""\
import hydra
{TRAIN}
@hydra.main(version_base=None, config_path=".", config_name="config")
def main(config):
    open(f"result-{{config.lr}}", "w").write(str(train()))

if __name__ == "__main__":
    main()
"""


def section(heading):
    return (paths.SOURCE / "docs/recipes.md").read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]


def examples(heading):
    return re.findall(r"```\w+\n(.*?)```", section(heading), re.DOTALL)


@pytest.fixture(scope="module", autouse=True)
def slurmdbd():
    """submitit and Snakemake follow their jobs by sacct."""
    accounting.start()


@pytest.fixture(autouse=True)
def llm(cluster, asset):
    cluster.modulepath(asset("site-modules") / "modulefiles")
    facts.collect(cluster, SITE)
    return symlink(paths.HOME / "envs/llm", asset("workflow-tools"))


@pytest.fixture
def active(cluster, llm):
    cluster.env.update(VIRTUAL_ENV=str(llm), PATH=f"{llm}/bin:{cluster.env['PATH']}")


def assert_sound(job, shows, *logs):
    said = job.stdout + job.stderr + "".join(log.read_text() for log in logs)
    assert job.code == 0 and shows in said, said
    # On a busy machine, a submission has too little time for the imports.
    assert not re.search(r"(warning|error)\[|not checked(?!.*imports ran out)", said), said


def old_driver(cluster):
    cluster.hardware(Machine([NvidiaDriver("470.57.02"), *two_gpus()]))


def newer_gpus(cluster):
    gpus = two_gpus()
    for gpu in gpus:
        gpu.device, gpu.model = 0x2901, "NVIDIA B200"
    cluster.hardware(Machine([NvidiaDriver("570.86.15"), *gpus]))
    facts.collect(cluster, SITE)


def link_packages(source, site, but=()):
    for package in site_packages(source).iterdir():
        if not package.name.startswith(("__pycache__", *but)):
            symlink(site / package.name, package)


def test_the_torch_needs_modules(cluster, active):
    assert re.search("libcu|GLIBCXX", cluster.run("python", "-c", "import torch").stderr)


def test_lightning(cluster):
    script, line, report = examples("Lightning")
    cluster.write("train.py", LIGHTNING.format(line))
    job = cluster.sbatch(script, "--ntasks-per-node=1")
    cluster.assert_not_submitted(job, "dist.lightning")
    assert set(report.splitlines()) <= set(job.stderr.splitlines()), job
    found = manual.check(cluster, "--partition=gpu", "--", "job.sh")
    assert not found.serious and "package.import" not in found.gaps, found.job
    assert_sound(cluster.sbatch(script, timeout=PATIENCE), "4 ranks")


def test_the_hugging_face_trainer(cluster):
    [script] = examples("The Hugging Face Trainer")
    cluster.write("train.py", TRAINER.format("from_config(GPT2Config(n_layer=1, n_head=1, n_embd=4))"))
    assert_sound(cluster.sbatch(script, timeout=PATIENCE), "4 ranks")
    cluster.write("train.py", TRAINER.format("from_pretrained('openai-community/gpt2')"))
    cluster.assert_not_submitted(cluster.sbatch(script), "setting.offline")


def test_hydra(cluster, active):
    command, _, check = examples("submitit and Hydra")
    cluster.write("train.py", HYDRA)
    cluster.write("config.yaml", "lr: 1\n")
    job = cluster.shell(command, timeout=PATIENCE)
    assert_sound(job, "cuda/12.1.1", *cluster.work.glob("multirun/**/*.err"))
    assert [(cluster.work / f"result-{lr}").read_text() for lr in ("0.1", "0.01")] == ["2.0", "2.0"]
    assert_sound(cluster.shell(check), "")
    cluster.write("train.py", MISSING + HYDRA)
    assert "error[script.import]" in str(cluster.shell(check))
    cluster.write("train.py", HYDRA)
    newer_gpus(cluster)
    job = cluster.shell(command)
    assert job.id is None and "error[driver.architecture]" in job.stderr, job


def test_submitit(cluster, active):
    lines = examples("submitit and Hydra")[1]
    cluster.write("submit.py", f"import submitit\n{TRAIN}{lines}print('result', job.result())\n")
    job = cluster.submit("python", "submit.py", timeout=PATIENCE)
    assert_sound(job, "result 2.0", *cluster.work.glob("logs/*.err"))
    old_driver(cluster)
    job = cluster.submit("python", "submit.py", timeout=PATIENCE)
    assert job.state == "FAILED" and "error[driver.too-old]" in job.stderr, job


@pytest.mark.parametrize("tool", ["uv", "pixi"])
def test_uv_and_pixi(cluster, asset, tool):
    [lines] = [example for example in examples("uv and pixi") if example.startswith(tool)]
    site = runners.make_project(cluster, tool).site
    for miniature in [*site.glob("torch*"), *site.glob("typing_extensions*"), site / "nvidia"]:
        shutil.rmtree(miniature)
    link_packages(asset("site-built"), site)
    cluster.write("train.py", story.SCRIPT)
    assert_sound(cluster.shell(lines), story.SCRIPT_RAN)
    cluster.write("train.py", MISSING + story.SCRIPT)
    cluster.assert_not_submitted(cluster.shell(lines), "script.import")


def test_a_jupyter_kernel(cluster, llm):
    [kernel] = examples("A Jupyter kernel")
    write(paths.HOME / ".local/share/jupyter/kernels/llm/kernel.json", kernel)
    runners.hand_over(cluster)
    cluster.write("cell.py", story.SCRIPT)
    client = (GPU, llm / "bin/jupyter-run", "--kernel=llm", "cell.py")
    assert_sound(cluster.srun(*client), story.SCRIPT_RAN)
    old_driver(cluster)
    job = cluster.srun(*client)
    assert story.SCRIPT_RAN in job.stdout and "warning[driver.too-old]" in job.stderr, job


def snakemake(cluster, python, rule):
    """Gives the outcome, and the logs of its jobs."""
    command = examples("Snakemake")[1].strip()
    cluster.write("Snakefile", rule)
    job = cluster.shell(f"{python} -m {command} --slurm-init-seconds-before-status-checks=5 --forceall "
                        "--slurm-keep-successful-logs", timeout=PATIENCE)
    return job, sorted(cluster.work.glob(".snakemake/slurm_logs/*/*.log"))


def test_snakemake_in_an_environment_of_its_own(cluster, llm):
    rule = examples("Snakemake")[0]
    link_packages(llm, bare_venv(cluster.work / "own"), but=["torch"])
    cluster.write("train.py", story.SCRIPT + "torch.save(x, 'model.pt')\n")
    job, logs = snakemake(cluster, "own/bin/python", rule)
    assert_sound(job, story.SCRIPT_RAN, *logs)
    cluster.write("train.py", MISSING + story.SCRIPT)
    job, logs = snakemake(cluster, "own/bin/python", rule)
    assert job.state == "FAILED" and any("error[script.import]" in log.read_text() for log in logs), job


def test_snakemake_beside_torch(cluster, active):
    [extra] = re.findall(r"`(slurm_extra=.*?)`", section("Snakemake"))
    rule = examples("Snakemake")[0].replace("resources: ", f"resources: {extra}, ")
    cluster.write("train.py", story.SCRIPT + "torch.save(x, 'model.pt')\n")
    job, logs = snakemake(cluster, "python", rule)
    assert_sound(job, story.SCRIPT_RAN, *logs)
    newer_gpus(cluster)
    job, _ = snakemake(cluster, "python", rule)
    assert job.id is None and "error[driver.architecture]" in job.stderr, job


def test_easybuild_installs_it(cluster, active):
    cluster.write("torch-env.eb", examples("EasyBuild and Spack")[0])
    shutil.copy(portable.archive(), cluster.work)
    job = cluster.shell(f"eb --prefix={cluster.work}/eb torch-env.eb", timeout=PATIENCE)
    assert job.code == 0, job
    [plugin] = cluster.work.glob("eb/software/torch-env/*/lib/slurm/torch_env.so")
    write(paths.SLURM_ETC / "plugstack.conf", f"optional {plugin} config={paths.SITE_LUA}\n")
    cluster.write("train.py", story.SCRIPT)
    assert_sound(cluster.srun("--torch-env=auto", GPU, "python", "train.py"), story.SCRIPT_RAN)


def test_a_torch_from_a_module(cluster, asset):
    script = examples("EasyBuild and Spack")[1]
    write(paths.MODULEFILES / "PyTorch/2.3.0.lua",
          'depends_on("gcc/12.2.0", "cuda/12.1.1", "cudnn/8.9.2")\n'
          f'prepend_path("PATH", "{asset("site-built")}/bin")\n')
    cluster.modulepath(asset("site-modules") / "modulefiles", paths.MODULEFILES)
    cluster.write("train.py", story.SCRIPT)
    assert_sound(cluster.sbatch(script), story.SCRIPT_RAN)
    cluster.write("train.py", MISSING + story.SCRIPT)
    cluster.assert_not_submitted(cluster.sbatch(script), "script.import")
