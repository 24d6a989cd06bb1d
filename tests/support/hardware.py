"""A simulated machine: a sysroot in the vendors' own formats, and the hwloc topology that goes with it.

A machine is a list of parts, each of which writes its own files. Another vendor is another file of parts.
"""

import os
import shutil
import stat
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, Sequence
from xml.etree import ElementTree

from .files import write

# Reserved for local use, so that opening a simulated device never reaches a real driver.
UNUSED_MAJOR = 240


def device_node(path: Path, minor: int, mode: int = 0o666) -> None:
    """Only root can make one. To torch-env, a plain file of the same mode is as good."""
    path.parent.mkdir(parents=True, exist_ok=True)
    os.mknod(path, stat.S_IFCHR if os.geteuid() == 0 else stat.S_IFREG, os.makedev(UNUSED_MAJOR, minor))
    path.chmod(mode)


class Part(Protocol):
    def write(self, root: Path) -> None: ...


@dataclass(kw_only=True)
class PciDevice:
    address: str
    package: int
    vendor: int
    device: int
    pci_class: int

    def sysfs(self, root: Path) -> Path:
        return root / "sys/bus/pci/devices" / self.address

    def write(self, root: Path) -> None:
        write(self.sysfs(root) / "vendor", f"{self.vendor:#06x}\n")
        write(self.sysfs(root) / "device", f"{self.device:#06x}\n")
        write(self.sysfs(root) / "class", f"{self.pci_class:#06x}00\n")
        write(self.sysfs(root) / "numa_node", f"{self.package}\n")


@dataclass(kw_only=True)
class NvidiaGpu(PciDevice):
    """A GPU that the driver has claimed. One that it has not is a plain PciDevice."""

    minor: int
    model: str = "NVIDIA A100-SXM4-40GB"
    mode: int = 0o666
    vendor: int = 0x10DE
    device: int = 0x20B0
    pci_class: int = 0x0302

    @property
    def uuid(self) -> str:
        return f"GPU-{0x5a17c0d0 + self.minor:08x}-1b2c-4d3e-8f40-{self.minor:012x}"

    def write(self, root: Path) -> None:
        super().write(root)
        device_node(root / f"dev/nvidia{self.minor}", self.minor, self.mode)
        write(root / "proc/driver/nvidia/gpus" / self.address / "information",
              f"Model: \t\t {self.model}\n"
              f"IRQ:   \t\t {100 + self.minor}\n"
              f"GPU UUID: \t {self.uuid}\n"
              "Video BIOS: \t 92.00.19.00.10\n"
              "Bus Type: \t PCIe\n"
              "DMA Size: \t 47 bits\n"
              "DMA Mask: \t 0x7fffffffffff\n"
              f"Bus Location: \t {self.address}\n"
              f"Device Minor: \t {self.minor}\n"
              "GPU Excluded:\t No\n")


@dataclass
class NvidiaDriver:
    version: str = "535.216.03"

    def write(self, root: Path) -> None:
        device_node(root / "dev/nvidiactl", 255)
        device_node(root / "dev/nvidia-uvm", 253)
        write(root / "proc/driver/nvidia/version",
              f"NVRM version: NVIDIA UNIX x86_64 Kernel Module  {self.version}  "
              "Fri Oct 25 22:43:06 UTC 2024\n"
              "GCC version:  gcc version 12.2.0 (Debian 12.2.0-14)\n")


def two_gpus() -> list[NvidiaGpu]:
    """GPU 0 is near CPU 1 and GPU 1 near CPU 0, so that binding differs from what Slurm does anyway."""
    return [NvidiaGpu(minor=0, address="0000:17:00.0", package=1),
            NvidiaGpu(minor=1, address="0000:65:00.0", package=0)]


@dataclass
class Machine:
    """Has one CPU in each package, numbered like the package."""

    parts: Sequence[Part] = field(default_factory=lambda: [NvidiaDriver(), *two_gpus()])
    packages: int = 2

    def write(self, folder: Path) -> None:
        """Replaces `folder` with `sysroot/` and `topology.xml`."""
        if folder.exists():
            shutil.rmtree(folder)
        for top in ("dev", "proc", "sys"):
            (folder / "sysroot" / top).mkdir(parents=True)
        for part in self.parts:
            part.write(folder / "sysroot")
        write(folder / "topology.xml", self.topology())

    def topology(self) -> str:
        add = ElementTree.SubElement
        root = ElementTree.Element("topology", version="2.0")
        everything = hex(2**self.packages - 1)
        machine = add(root, "object", _placed("Machine", 0, everything), allowed_cpuset=everything,
                      allowed_nodeset=everything)
        for index in range(self.packages):
            mask = hex(1 << index)
            package = add(machine, "object", _placed("Package", index, mask))
            add(package, "object", _placed("NUMANode", index, mask))
            add(add(package, "object", _placed("Core", index, mask)), "object", _placed("PU", index, mask))
            for part in self.parts:
                if isinstance(part, PciDevice) and part.package == index:
                    attach(package, part)
        return self.xml(root)

    @staticmethod
    def xml(root: ElementTree.Element) -> str:
        for number, element in enumerate(root.iter("object"), start=1):
            element.set("gp_index", str(number))
        ElementTree.indent(root)
        return ('<?xml version="1.0" encoding="UTF-8"?>\n<!DOCTYPE topology SYSTEM "hwloc2.dtd">\n'
                + ElementTree.tostring(root, encoding="unicode").replace(" />", "/>") + "\n")


def _placed(kind: str, index: int, mask: str) -> dict[str, str]:
    sets = ("cpuset", "complete_cpuset", "nodeset", "complete_nodeset")
    return {"type": kind, "os_index": str(index), **dict.fromkeys(sets, mask)}


def attach(package: ElementTree.Element, part: PciDevice) -> None:
    domain, bus, _ = part.address.split(":")
    bridge = ElementTree.SubElement(package, "object", type="Bridge", bridge_type="0-1", depth="0",
                                    bridge_pci=f"{domain}:[{bus}-{bus}]")
    ids = f"[{part.vendor:04x}:{part.device:04x}]"
    ElementTree.SubElement(bridge, "object", type="PCIDev", pci_busid=part.address,
                           pci_type=f"{part.pci_class:04x} {ids} {ids} a1", pci_link_speed="0.000000")
