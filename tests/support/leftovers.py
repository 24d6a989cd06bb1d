"""What a job may leave behind on the cluster."""

import subprocess

from . import paths

OWN_FOLDERS = (paths.HOME, paths.APPS, paths.PREFIX, paths.NODES)


def processes_of_the_user() -> list[str]:
    listing = subprocess.run(["ps", "--user", paths.USER, "-o", "stat=,args="], capture_output=True,
                             text=True)
    return [line for line in listing.stdout.splitlines() if not line.startswith("Z")]


def files_of_the_user() -> list[str]:
    def find(*arguments: object) -> list[str]:
        command = ["find", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True).stdout.splitlines()

    return sorted(find(*OWN_FOLDERS, "-user", paths.USER)
                  + find("/tmp", "/dev/shm", "-maxdepth", 1, "-user", paths.USER, "-name", "*torch*"))
