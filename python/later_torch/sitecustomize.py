"""Lets a torch load its own libraries, though torch-env has put its modules' folders on LD_LIBRARY_PATH.

Every Python of the job runs this as it starts, Python 2 included, so it imports nothing until torch is.
"""
import os
import sys

FOLDER = os.path.dirname(os.path.abspath(__file__))
# ld.so read its variables when the process began.
AT_START = dict(os.environ)
SECONDS = 30


def preload_own_libraries():
    # type: () -> None
    import ctypes
    import importlib.machinery
    import importlib.util
    import subprocess

    spec = importlib.util.find_spec("torch")
    if spec is None or not spec.origin or not spec.has_location:
        return
    command = [os.path.normpath(FOLDER + "/../../../../bin/torch-env"), "preloads",
               os.path.dirname(spec.origin), sys.executable, ":".join(importlib.machinery.EXTENSION_SUFFIXES)]
    answer = subprocess.check_output(command + [os.path.abspath(entry) for entry in sys.path], env=AT_START,
                                     stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, timeout=SECONDS)
    for file in os.fsdecode(answer).split("\0")[:-1]:
        try:
            ctypes.CDLL(os.path.basename(file), os.RTLD_NOLOAD)  # a second copy would do no good
        except OSError:
            ctypes.CDLL(file)


class TorchWatcher:
    """Finds nothing: the import goes on as it would have."""

    is_waiting = True

    def find_spec(self, name, path=None, target=None):
        # type: (str, object, object) -> None
        if name == "torch" and self.is_waiting:
            self.is_waiting = False
            try:
                preload_own_libraries()
            except Exception:  # torch may load all the same, and its own error says more than ours
                pass


# PYTHONPATH was empty, so whoever joined a folder to it would have added the working directory too. A folder
# in front of ours may come from a module, which adds none, so there the directory must hide no package.
ENTRIES = AT_START.get("PYTHONPATH", "").split(":")
if FOLDER + "/." in ENTRIES and len(ENTRIES) > 1:
    IS_IN_PLACE = ENTRIES[0] == FOLDER + "/." and FOLDER in sys.path
    sys.path.insert(sys.path.index(FOLDER) if IS_IN_PLACE else len(sys.path), os.path.abspath(""))
sys.path[:] = [entry for entry in sys.path if entry != FOLDER]
if sys.version_info >= (3, 4) and AT_START.get("LD_LIBRARY_PATH"):
    sys.meta_path.insert(0, TorchWatcher())

# The sitecustomize that this one hides takes its place. Python says nothing if there is none.
THIS_MODULE = sys.modules.pop(__name__)
__import__(__name__)
