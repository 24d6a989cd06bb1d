"""One rank of --torch-preflight: a small kernel on its device, and one all-reduce across the step.

A worker does both, since a driver can crash or hang. This process opens no device. It watches the worker,
and passes its progress on through torch's own store to the step's first task, which ends the preflight for
all. What the reports mean is decided in prolog/devices/preflight_findings.cpp.
"""
import fcntl
import json
import os
import select
import signal
import socket
import struct
import sys
import threading
import time
from datetime import timedelta

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Dict, Iterator

    Fields = Dict[str, Any]

STARTED = time.monotonic()
KERNEL, JOIN, REDUCE, DONE = range(4)
# Ranks that share a fault should all get to report it.
GRACE = 1.0
SIOCGIFADDR = 0x8915


def brief(error: BaseException) -> str:
    """NCCL puts the cause last, and CUDA first."""
    text = " ".join(("%s: %s" % (type(error).__name__, error)).split("Exception raised from")[0].split())
    return text if len(text) <= 400 else "%s ... %s" % (text[:200], text[-200:])


def interface_in_use(plan: "Fields", backend: str) -> "Fields":
    """The variable holds the starts of names. NCCL's may begin with = for whole ones, or ^ to exclude."""
    chosen = os.environ.get("GLOO_SOCKET_IFNAME" if backend == "gloo" else plan["interface_variable"], "")
    starts = tuple(entry.partition(":")[0] for entry in chosen.lstrip("=").split(","))
    is_there = chosen.startswith("^") or any(name.startswith(starts) for _, name in socket.if_nameindex())
    return {"interface": chosen or default_interface(plan, backend), "lacks_interface": not is_there}


def default_interface(plan: "Fields", backend: str) -> str:
    """gloo goes by the host's name. For the others we go by the route to the first node."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as asker:
        try:
            if backend == "gloo":
                address = socket.gethostbyname(socket.gethostname())
            else:
                asker.connect((plan["address"], plan["port"]))  # sends nothing
                address = asker.getsockname()[0]
        except OSError:
            return ""
        for _, name in socket.if_nameindex():
            try:
                found = fcntl.ioctl(asker, SIOCGIFADDR, struct.pack("256s", name.encode()))
            except OSError:  # it has no address
                continue
            if socket.inet_ntoa(found[20:24]) == address:
                return name
    return "lo" if address.startswith("127.") else str(address)


def open_store(plan: "Fields", end: float, serves: bool) -> "Any":
    # torch's own retries back off by seconds.
    while not serves:
        try:
            socket.create_connection((plan["address"], plan["port"]), max(end - time.monotonic(), 1)).close()
            break
        except OSError:
            if time.monotonic() > end:
                raise
            time.sleep(0.05)
    distributed = sys.modules["torch.distributed"]
    store = distributed.TCPStore("localhost" if serves else plan["address"], plan["port"], is_master=serves,
                                 timeout=timedelta(seconds=plan["seconds"] + 10))
    return distributed.PrefixStore(plan["name"], store)


def time_kernel(device: str) -> float:
    """The best of five rounds, so that neither the start nor a busy moment counts."""
    steps = 20
    numbers = sys.modules["torch"].zeros(1 << (16 if device == "cpu" else 24), device=device)
    times = []
    for done in range(1, 6):
        start = time.monotonic()
        for _ in range(steps):
            numbers.add_(1)
        last = numbers[-1].item()
        times.append(time.monotonic() - start)
        if last != done * steps:
            raise ArithmeticError("adding 1 %d times gave %r" % (done * steps, last))
    return min(times)


def work(plan: "Fields", end: float) -> "Iterator[Fields]":
    """Gives what changes in this rank's report, ahead of each thing that may never return."""
    torch, distributed = sys.modules["torch"], sys.modules["torch.distributed"]
    torch.set_num_threads(1)
    timed = []
    for device, name in plan["devices"]:
        yield {"device": name}
        timed.append((time_kernel(device), name))
    own, own_name = plan["devices"][0]
    yield {"stage": JOIN, "device": own_name, "seconds": max(timed)[0], "slowest_device": max(timed)[1]}

    store = open_store(plan, end + 60, False)
    backend = store.get("backend").decode()
    yield interface_in_use(plan, backend)
    if backend != "gloo":
        getattr(torch, own.split(":")[0]).set_device(own)
    # Our own limit comes first: torch's would make every waiting rank look faulty.
    distributed.init_process_group(backend, store=store, rank=plan["rank"], world_size=plan["ranks"],
                                   timeout=timedelta(seconds=2 * plan["seconds"] + 60))
    total = torch.ones(1, device="cpu" if backend == "gloo" else own)
    yield {"stage": REDUCE}
    distributed.all_reduce(total)
    if total.item() != plan["ranks"]:
        raise ArithmeticError("the sum of %d ones came to %r" % (plan["ranks"], total.item()))
    yield {"stage": DONE}


class Worker:
    def __init__(self, plan: "Fields", end: float) -> None:
        self.line, far_end = socket.socketpair()
        self.unread = b""
        self.pid = os.fork()
        if self.pid == 0:
            self.line.close()
            self.serve(far_end, work(plan, end))
        far_end.close()

    @staticmethod
    def serve(line: socket.socket, changes: "Iterator[Fields]") -> None:
        """Stays until it is ended, since a rank that leaves fails the others. It ends with its watcher."""
        def follow_watcher() -> None:
            try:
                line.recv(1)
            finally:
                os._exit(0)

        threading.Thread(target=follow_watcher).start()
        try:
            for change in changes:
                line.sendall(json.dumps(change).encode() + b"\n")
        except BaseException as error:
            line.sendall(json.dumps({"error": brief(error)}).encode() + b"\n")
        finally:
            follow_watcher()

    def news(self, patience: float) -> "Fields":
        if not select.select([self.line] if self.pid else [], [], [], patience)[0]:
            return {}
        received = self.line.recv(1 << 16)
        if not received:
            return {"died": True, "error": self.stop()}
        *lines, self.unread = (self.unread + received).split(b"\n")
        return {key: value for line in lines for key, value in json.loads(line).items()}

    def stop(self) -> str:
        """Its device is free once it has gone. One that is stuck in a driver may never go."""
        pid, self.pid = self.pid, 0
        if pid:
            os.kill(pid, signal.SIGKILL)
        for _ in range(500 if pid else 0):
            gone, status = os.waitpid(pid, os.WNOHANG)
            if gone and os.WIFSIGNALED(status):
                return "its process was killed by signal %d" % os.WTERMSIG(status)
            if gone:
                return "its process exited with %d" % os.WEXITSTATUS(status)
            time.sleep(0.01)
        return ""


class Referee:
    """The first task's part. It reads each report once, and the other ranks wait for one key."""

    def __init__(self, plan: "Fields", store: "Any", end: float) -> None:
        self.plan, self.store, self.end = plan, store, end
        self.reports = {}  # type: dict[int, Fields]
        self.read = 0
        self.backend = ""

    def choose_backend(self) -> str:
        """The vendors' collectives need a device for each rank."""
        reports = self.reports.values()
        devices = {(report["node"], report["own_device"]) for report in reports}
        alike = all(report["backend"] == self.plan["backend"] for report in reports)
        return str(self.plan["backend"]) if alike and len(devices) == len(reports) else "gloo"

    def look(self) -> None:
        for self.read in range(self.read + 1, self.store.add("reports", 0) + 1):
            report = json.loads(self.store.get("report %d" % self.read))
            self.reports[report["rank"]] = report
        reports = list(self.reports.values())
        all_here = len(reports) == self.plan["ranks"]
        if all_here and not self.backend:
            self.backend = self.choose_backend()
            self.store.set("backend", self.backend)
        if all_here and any(report["error"] for report in reports):
            self.end = min(self.end, time.monotonic() + GRACE)
        passed = all_here and all(report["stage"] == DONE for report in reports)
        if passed or time.monotonic() > self.end:
            self.store.set("outcome", json.dumps({
                "passed": passed, "backend": self.backend, "reports": [] if passed else reports,
                "all_remember": all(report["remembers"] for report in reports)}))
            self.store.add("ended", 1)

    def see_all_off(self) -> None:
        """The store ends with this process."""
        end = time.monotonic() + 5
        while self.store.add("left", 0) < len(self.reports) - 1 and time.monotonic() < end:
            time.sleep(0.01)


def watch(plan: "Fields", worker: Worker, end: float) -> "Fields":
    store = open_store(plan, end, plan["is_first"])
    referee = Referee(plan, store, end) if plan["is_first"] else None
    # The first task began to count before we reached it.
    last = min(time.monotonic() + plan["seconds"] + 5, STARTED + plan["seconds_left"])
    own_name = plan["devices"][0][1]
    report = {"rank": plan["rank"], "node": plan["node"], "device": own_name, "own_device": own_name,
              "slowest_device": own_name, "backend": plan["backend"], "remembers": plan["remembers"],
              "stage": KERNEL, "seconds": 0.0, "error": "", "died": False,
              **interface_in_use(plan, plan["backend"])}
    news = report
    while not store.add("ended", 0):
        if news:
            report.update(news)
            store.set("report %d" % store.add("reports", 1), json.dumps(report))
        if referee:
            referee.look()
        elif time.monotonic() > last:
            raise TimeoutError("it has stopped answering")
        news = worker.news(0.01 if referee else 0.01 + plan["ranks"] / 5000)
    outcome = dict(json.loads(store.get("outcome")))
    if referee:
        outcome["reports"] = list(referee.reports.values())
        referee.see_all_off()
    else:
        try:
            store.add("left", 1)
        except RuntimeError:  # the first task has counted us, and gone before it answered
            pass
    return outcome


def take_part(text: str) -> str:
    """Torch has been imported, and has not touched a device, so it is safe to fork."""
    if not sys.modules["torch.distributed"].is_available():
        return json.dumps({"impossible": "this PyTorch was built without torch.distributed"})
    plan = json.loads(text)
    end = min(time.monotonic() + plan["seconds"], STARTED + plan["seconds_left"] - 2)
    worker = Worker(plan, end)
    try:
        return json.dumps(watch(plan, worker, end))
    except (OSError, RuntimeError) as error:
        return json.dumps({"impossible" if plan["is_first"] else "unreachable": brief(error)})
    finally:
        worker.stop()
