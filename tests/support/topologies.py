"""Large simulated machines. hwloc itself lays out their cores and caches, and the PCI devices are added."""

from dataclasses import dataclass
from xml.etree import ElementTree

from .files import output
from .hardware import Machine, NvidiaDriver, NvidiaGpu, PciDevice, attach


@dataclass
class LargeMachine(Machine):
    """A device's `package` is its NUMA node here. A core's threads are numbered next to each other."""

    numa_per_package: int = 4
    cores_per_numa: int = 16
    threads: int = 2

    def topology(self) -> str:
        shape = (f"package:{self.packages} l3:{self.numa_per_package} [numa] l2:{self.cores_per_numa} "
                 f"l1:1 core:1 pu:{self.threads}")
        text = output("lstopo-no-graphics", "--input", shape, "--output-format", "xml", "-")
        root = ElementTree.fromstring(text)
        places = [element for element in root.iter("object")
                  if element.find("*[@type='NUMANode']") is not None]
        for part in self.parts:
            if isinstance(part, PciDevice):
                attach(places[part.package], part)
        return self.xml(root)


def epyc_with_eight_gpus() -> LargeMachine:
    """256 threads. As in a DGX A100, pairs of GPUs sit on every other NUMA node, not in bus order."""
    gpus = [NvidiaGpu(minor=(index + 2) % 8, address=f"0000:{0x10 * (index + 1):02x}:00.0", package=numa)
            for index, numa in enumerate((3, 3, 1, 1, 7, 7, 5, 5))]
    return LargeMachine([NvidiaDriver(), *gpus])
