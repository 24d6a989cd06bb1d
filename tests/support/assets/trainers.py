"""Lightning, accelerate and transformers of mid-2024, to go beside torch 2.3.0, unpacked into one folder."""

from pathlib import Path

from .. import assets
from ..environments import pip_install

SIZE = "25 MB to download, 200 MB on disk"
PACKAGES = """
    lightning==2.3.3 lightning-utilities==0.11.6 torchmetrics==1.4.0.post0 accelerate==0.33.0
    huggingface-hub==0.24.5 safetensors==0.4.4 requests==2.32.3 urllib3==2.2.2 idna==3.7 certifi==2024.7.4
    charset-normalizer==3.3.2 packaging==24.1 psutil==6.0.0 pyyaml==6.0.2 tqdm==4.66.4 ninja==1.11.1.1
    transformers==4.44.0 tokenizers==0.19.1 regex==2024.7.24
""".split()


def build(folder: Path) -> None:
    pip_install(assets.get("pypi-cu121"), "--target", folder, *PACKAGES)
