"""conda itself, as a user's own installation, with the environment `llm`: Python 3.10 and the package six."""

from pathlib import Path

from ..environments import create_conda

SIZE = "100 MB to download, 600 MB on disk"


def build(folder: Path) -> None:
    create_conda(folder, "conda", "python=3.12")
    (folder / "envs/llm").mkdir(parents=True)
    create_conda(folder / "envs/llm", "python=3.10", "six")
