"""Packages that jobs import beside torch: wheels in wheels/, and each unpacked into a folder NAME-VERSION."""

from pathlib import Path

from .. import assets
from ..environments import pip, pip_install

SIZE = "190 MB to download, 650 MB on disk"
UNPACKED = """
    diffusers==0.27.2 huggingface-hub==0.25.2 huggingface-hub==0.36.0 transformers==4.40.2 tokenizers==0.15.2
    tokenizers==0.19.1 safetensors==0.4.3 regex==2024.5.15 requests==2.32.3 urllib3==2.2.2 idna==3.7
    certifi==2024.7.4 charset-normalizer==3.3.2 pyyaml==6.0.1 tqdm==4.66.4 packaging==24.1 pillow==10.3.0
    importlib-metadata==7.1.0 zipp==3.19.2 lightning==2.1.4 lightning-utilities==0.10.1 torchmetrics==1.3.2
    setuptools==82.0.0 setuptools==80.9.0 mpi4py==4.1.0 opencv-python==4.10.0.84 imutils==0.5.4
    typing-extensions==4.9.0
""".split()
# Only for a fix to install.
OTHERS = ["huggingface-hub==0.20.3", "opencv-python-headless==4.10.0.84", "mpich==4.3.1"]


def build(folder: Path) -> None:
    venv = assets.get("pypi-cu121")
    for wheel in UNPACKED + OTHERS:
        pip(venv, "wheel", "--use-pep517", "--wheel-dir", folder / "wheels", wheel)
    offline = ["--no-index", "--find-links", str(folder / "wheels")]
    for wheel in UNPACKED:
        pip_install(venv, *offline, "--target", folder / wheel.replace("==", "-"), wheel)
    pip_install(venv, *offline, "--ignore-installed", "--prefix", folder / "mpich", "mpich")
