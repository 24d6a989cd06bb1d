"""Tells the user's code from what was published, or installed by the site."""
import os

from .search import STANDARD_FOLDER, SYSTEM_FOLDERS

PACKAGE_FOLDERS = ("/site-packages/", "/dist-packages/")

_listings = {}  # type: dict[str, list[str]]
_published = {}  # type: dict[str, frozenset[str]]


def text_of(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""


def entries(folder: str, suffix: str) -> "list[str]":
    if folder not in _listings:
        try:
            _listings[folder] = os.listdir(folder)
        except OSError:
            _listings[folder] = []
    return [os.path.join(folder, name) for name in _listings[folder] if name.endswith(suffix)]


def is_kept_by_user(path: str) -> bool:
    """Whether it lies in a folder of the user's, and so was not put there by the site."""
    while path.strip("/") and not path.startswith(SYSTEM_FOLDERS):
        try:
            if os.stat(path).st_uid == os.getuid():
                return True
        except OSError:
            pass
        path = os.path.dirname(path)
    return False


def is_built_by_user(metadata: str) -> bool:
    """From a folder, a repository or its archive, or a wheel that seems to have been made here."""
    origin = text_of(metadata + "/direct_url.json")
    # conda's packages carry the folder that they were built in.
    if not origin or text_of(metadata + "/INSTALLER").strip() == "conda":
        return False
    wheel = next((word for word in origin.split('"') if "://" in word and ".whl" in word), "")
    return not wheel or wheel.startswith("file:") and ("/dist/" in wheel or "-none-any." in wheel)


def published_files(metadata: str) -> "frozenset[str]":
    """What a .dist-info or a record of conda's lists, relative to site-packages or to the environment."""
    if metadata not in _published:
        if metadata.endswith(".json"):
            names = text_of(metadata).split('"')
        else:
            lines = [] if is_built_by_user(metadata) else text_of(metadata + "/RECORD").splitlines()
            names = [line.rsplit(",", 2)[0].strip('"') for line in lines]
        _published[metadata] = frozenset(names)
    return _published[metadata]


def is_published_hook(file: str) -> bool:
    """A sound job pays for this, so only the distributions with a name like the file's are looked at."""
    folder, name = os.path.split(file)
    spelling = name.lower().replace("-", "_").replace(".", "_")
    return any(name in published_files(metadata) for metadata in entries(folder, ".dist-info")
               if spelling.startswith("sitecustomize") or any(
                   word in spelling for word in os.path.basename(metadata).lower().split("-")[0].split("_")))


def is_users(file: str) -> bool:
    in_package_folder = any(part in file for part in PACKAGE_FOLDERS)
    if not in_package_folder and (file.startswith(STANDARD_FOLDER + "/") or "/lib-dynload/" in file):
        return False
    folders = [file[:end] for end in range(len(file) - 1, 0, -1) if file[end] == "/"]
    if not is_kept_by_user(file):
        # Sites install from folders too. What is not installed at all is a project, whoever owns it.
        return not in_package_folder and not any(entries(folder, ".dist-info") for folder in folders)
    for records, suffix in (("", ".dist-info"), ("/conda-meta", ".json")):
        for folder in folders:
            name = file[len(folder) + 1:]
            if any(name in published_files(metadata) for metadata in entries(folder + records, suffix)):
                return False
    return True
