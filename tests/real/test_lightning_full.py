"""Real Lightning against Slurm's tasks, and under --torch-dist."""

import pytest

from support import really
from support.really import HUNG, Run, program

TWO_DEVICES = program("""
class Model(L.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(1, 1)

    def training_step(self, batch, index):
        os.write(1, b"%d ranks\\n" % dist.get_world_size())
        return self.layer(batch).sum()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)

L.Trainer(accelerator="cpu", devices=2, max_steps=1, logger=False, enable_checkpointing=False,
          enable_progress_bar=False).fit(Model(), torch.utils.data.DataLoader(torch.ones(4, 1)))
""", "import lightning as L")


@pytest.fixture(autouse=True)
def packages(cluster):
    really.set_up(cluster)


@pytest.mark.parametrize("said, options, lines, symptom", [
    ("error", "--ntasks-per-node=1", "srun python train.py", "does not match"),
    ("error", "--ntasks=2", "srun python train.py", "this variable is not supported"),
    ("error", "--ntasks-per-node=2", "python train.py", HUNG),
    ("warning", "--ntasks=1", "python train.py", "1 ranks"),
])
def test_a_mismatch(cluster, said, options, lines, symptom):
    fix = Run(options, lines, TWO_DEVICES).assert_breaks(cluster, f"{said} dist.lightning", symptom)
    assert fix == "--nodes=1 --ntasks-per-node=2"


@pytest.mark.parametrize("options, lines", [
    ("--nodes=1 --ntasks-per-node=2", "srun python train.py"),
    ("-c2 -J interactive --torch-dist", "srun bash -c 'python train.py'"),
], ids=["by-slurm", "by-itself"])
def test_two_ranks(cluster, options, lines):
    Run(options, lines, TWO_DEVICES).assert_works(cluster, "2 ranks")
