"""More parts for a simulated machine: Ascend, AMD, libcuda, MIG, and chips that do not compute."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from .files import output, symlink, write
from .hardware import PciDevice, device_node
from .libraries import shared_library

HWHIAIUSER = 1999
ASCEND = Path("usr/local/Ascend")
KFD_NODES = Path("sys/devices/virtual/kfd/kfd/topology/nodes")


def group_device(root: Path, name: str, minor: int, group: int | None) -> None:
    """Open to all, or to the members of `group` alone."""
    device_node(root / "dev" / name, minor, 0o666 if group is None else 0o660)
    if group is not None:
        os.chown(root / "dev" / name, 0, group)


@dataclass
class File:
    path: str
    text: str = ""
    mode: int = 0o644

    def write(self, root: Path) -> None:
        write(root / self.path, self.text, self.mode)


@dataclass
class Without:
    """Removes a file that an earlier part wrote."""

    path: str

    def write(self, root: Path) -> None:
        (root / self.path).unlink()


COMPAT_NOTE = r"""
__attribute__((section(".note.cuda.fwd_compatibility"), aligned(4), used))
static const struct { int owner_size, text_size, type; char owner[20], text[120]; } note = {
    19, 120, 0, "NVIDIA Corporation", "{\"format\":1,\"CUDA version\":\"13.2\",\"driver\":[BRANCHES]}"};
"""


def libcuda(folder: Path, version: str, serves: str = "") -> Path:
    """Like the driver's, and unlike the stub, it has its version in its name and needs libc.

    cuda-compat's also lists the branches of the driver that it `serves`.
    """
    shared_library(folder, "libcuda.so.1", COMPAT_NOTE.replace("BRANCHES", serves) if serves else "",
                   file_name=f"libcuda.so.{version}", needs=["libc.so.6"])
    return folder


@dataclass
class NvidiaLibraries:
    """The system's libcuda and NVML."""

    version: str
    nvml: str | None = None

    def write(self, root: Path) -> None:
        folder = libcuda(root / "usr/lib64", self.version)
        nvml = write(folder / f"libnvidia-ml.so.{self.nvml or self.version}", "")
        symlink(folder / "libnvidia-ml.so.1", nvml.name)


def mig_slice(minor: int) -> File:
    return File(f"proc/driver/nvidia/capabilities/gpu{minor}/mig/gi1/access", "DeviceFileMinor: 12\n")


def bmc_video() -> PciDevice:
    return PciDevice(address="0000:03:00.0", package=0, vendor=0x1A03, device=0x2000, pci_class=0x0300)


def nvswitch() -> PciDevice:
    return PciDevice(address="0000:c4:00.0", package=1, vendor=0x10DE, device=0x22A3, pci_class=0x0680)


def gaudi() -> PciDevice:
    return PciDevice(address="0000:4d:00.0", package=0, vendor=0x1DA3, device=0x1020, pci_class=0x1200)


def unclaimed_a100(address: str = "0000:ca:00.0") -> PciDevice:
    return PciDevice(address=address, package=0, vendor=0x10DE, device=0x20B0, pci_class=0x0302)


@dataclass(kw_only=True)
class AscendNpu(PciDevice):
    number: int
    group: int | None = None
    id_mode: int = 0o444
    vendor: int = 0x19E5
    device: int = 0xD802
    pci_class: int = 0x1200

    def write(self, root: Path) -> None:
        super().write(root)
        write(self.sysfs(root) / "dev_id", f"{self.number}\n", self.id_mode)
        group_device(root, f"davinci{self.number}", self.number, self.group)


@dataclass
class AscendDriver:
    group: int | None = None
    firmware: str = "7.1.0.6.220"

    def write(self, root: Path) -> None:
        for minor, name in enumerate(("davinci_manager", "devmm_svm", "hisi_hdc"), start=200):
            group_device(root, name, minor, self.group)
        write(root / "etc/group", f"HwHiAiUser:x:{HWHIAIUSER}:\n")
        write(root / ASCEND / "driver/version.info",
              "Version=24.1.rc1\nascendhal_version=7.35.19\nInnerversion=V100R001C17SPC001B224\n"
              "compatible_version=[V100R001C13],[V100R001C15],[V100R001C17]\n"
              "compatible_version_fw=[7.0.0,7.2.99]\n")
        write(root / ASCEND / "firmware/version.info", f"Version={self.firmware}\nfirmware_version=1.0\n")
        shared_library(root / ASCEND / "driver/lib64/driver", "libascend_hal.so")


def two_npus(group: int | None = None, id_mode: int = 0o444) -> list[AscendNpu]:
    """As on real boards, the numbers do not follow the bus. NPU 0 is near CPU 1."""
    return [AscendNpu(number=0, address="0000:c1:00.0", package=1, group=group, id_mode=id_mode),
            AscendNpu(number=1, address="0000:01:00.0", package=0, group=group, id_mode=id_mode)]


def cann(home: Path, version: str, series: str = "V100R001C17") -> Path:
    """A miniature toolkit with its set_env.sh. Its libraries define nothing."""
    for name in ("ascendcl", "hccl", "acl_op_compiler", "acl_tdt_channel", "ge_runner", "graph"):
        shared_library(home / "lib64", f"lib{name}.so")
    for folder in ("runtime", "compiler", "opp"):
        (home / folder).mkdir()
    write(home / "x86_64-linux/ascend_toolkit_install.info",
          f"package_name=Ascend-cann-toolkit\nversion={version}\ninnerversion={series}SPC001B240\n"
          f"compatible_version=[{series}]\narch=x86_64\n")
    write(home / "set_env.sh",
          f"export ASCEND_TOOLKIT_HOME={home}\nexport ASCEND_HOME_PATH=$ASCEND_TOOLKIT_HOME\n"
          "export ASCEND_OPP_PATH=$ASCEND_TOOLKIT_HOME/opp\n"
          "export LD_LIBRARY_PATH=$ASCEND_TOOLKIT_HOME/lib64:$LD_LIBRARY_PATH\n"
          "export PYTHONPATH=$ASCEND_TOOLKIT_HOME/python/site-packages:$PYTHONPATH\n")
    return home


def cann_for(wheel: Path, home: Path, release: str = "8.0.RC3") -> dict[str, Path]:
    """The variables of a CANN that defines, as empty functions, all that a torch_npu takes from one."""
    cann(home, release)
    listing = output("nm", "-D", "--undefined-only", *wheel.glob("torch_npu/lib/*.so"))
    names = {line.split()[1] for line in listing.splitlines() if line.split()[:1] == ["U"]}
    ours = sorted(name for name in names if re.match(r"acl|Hccl|_ZNK?\d+(ge|acl)", name) and "@" not in name)
    shared_library(home / "lib64", "libascendcl.so",
                   "".join(f"int {name}(void) {{ return 0; }}\n" for name in ours))
    return {"ASCEND_HOME_PATH": home, "ASCEND_OPP_PATH": home / "opp", "LD_LIBRARY_PATH": home / "lib64"}


@dataclass(kw_only=True)
class AmdGpu(PciDevice):
    """By default one die of an MI250X. `number` counts the GPUs from 0."""

    number: int
    gfx_target_version: int = 90010
    mode: int = 0o666
    vendor: int = 0x1002
    device: int = 0x7408
    pci_class: int = 0x0380

    @property
    def uuid(self) -> str:
        return f"GPU-{0xE3A1_0000_0000_0000 + self.number:016x}"

    def write(self, root: Path) -> None:
        super().write(root)
        device_node(root / f"dev/dri/renderD{128 + self.number}", 128 + self.number, self.mode)
        write(root / KFD_NODES / str(self.number + 1) / "properties",
              f"cpu_cores_count 0\nsimd_count 440\ngfx_target_version {self.gfx_target_version}\n"
              f"vendor_id {self.vendor}\ndevice_id {self.device}\n"
              f"location_id {int(self.address[5:7], 16) << 8}\ndomain 0\n"
              f"drm_render_minor {128 + self.number}\nunique_id {int(self.uuid[4:], 16)}\n")


@dataclass
class AmdDriver:
    group: int | None = None

    def write(self, root: Path) -> None:
        group_device(root, "kfd", 0, self.group)
        write(root / "etc/group", f"render:x:{self.group or 109}:\n")
        write(root / KFD_NODES / "0/properties", "cpu_cores_count 2\nsimd_count 0\ndrm_render_minor 0\n")


def two_amd_gpus() -> list[AmdGpu]:
    return [AmdGpu(number=0, address="0000:c1:00.0", package=1),
            AmdGpu(number=1, address="0000:c6:00.0", package=0)]
