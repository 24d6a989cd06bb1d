"""A venv of small PyPI packages that bend the import system, or cannot be imported. It has no torch."""

from pathlib import Path

from ..environments import create_venv, pip_install

SIZE = "5 MB to download, 40 MB on disk"
REVISION = 2
# requests lacks its dependencies, pytorch-ranger lacks torch, and this apex is not NVIDIA's.
PACKAGES = """
    setuptools==75.1.0 wheel==0.44.0 six==1.16.0 requests==2.32.3 apex==0.9.10.dev0
    pytorch-ranger==0.1.1 autoroot==1.0.1 pyrootutils==1.0.4 python-dotenv==1.0.1
""".split()


def build(folder: Path) -> None:
    create_venv(folder)
    pip_install(folder, *PACKAGES)
