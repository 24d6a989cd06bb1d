"""Tells the user's code from what was published, or installed by the site."""
import os

from .search import STANDARD_FOLDER, SYSTEM_FOLDERS

PACKAGE_FOLDERS = ("/site-packages/", "/dist-packages/")

_listings = {}  # type: dict[str, list[str]]
_published = {}  # type: dict[str, frozenset[str]]
_entries = {}  # type: dict[tuple[str, str], list[str]]
_above = {}  # type: dict[str, list[str]]
_kept = {}  # type: dict[str, bool]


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
    if (folder, suffix) not in _entries:
        names = [name for name in _listings[folder] if name.endswith(suffix)]
        _entries[folder, suffix] = [folder + "/" + name for name in names]
    return _entries[folder, suffix]


def is_kept_by_user(path: str) -> bool:
    """Whether it lies in a folder of the user's, and so was not put there by the site."""
    if not path.strip("/") or path.startswith(SYSTEM_FOLDERS):
        return False
    if path not in _kept:
        try:
            _kept[path] = is_kept_by_user(os.path.dirname(path)) or os.stat(path).st_uid == os.getuid()
        except OSError:
            return False
    return _kept[path]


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


def folders_above(file: str) -> "list[str]":
    """The folder of packages first: a trial asks about thousands of files, nearly all listed there."""
    folder = file.rpartition("/")[0]
    if folder not in _above:
        parts = folder.split("/")
        folders = ["/".join(parts[:end]) for end in range(len(parts), 1, -1)]
        _above[folder] = sorted(folders, key=lambda each: not each.endswith("-packages"))
    return _above[folder]


def metadata_of(file: str, records: str = "", suffix: str = ".dist-info") -> str:
    """The record that lists a published file."""
    for folder in folders_above(file):
        known = entries(folder + records, suffix)
        for index, metadata in enumerate(known):
            if file[len(folder) + 1:] in published_files(metadata):
                known.insert(0, known.pop(index))  # the next file is likely to be of the same package
                return metadata
    return ""


def is_users(file: str) -> bool:
    in_package_folder = any(part in file for part in PACKAGE_FOLDERS)
    if not in_package_folder and (file.startswith(STANDARD_FOLDER + "/") or "/lib-dynload/" in file):
        return False
    if not is_kept_by_user(file):
        # Sites install from folders too. What is not installed at all is a project, whoever owns it.
        return not in_package_folder and not any(
            entries(folder, ".dist-info") for folder in folders_above(file))
    return not metadata_of(file) and not metadata_of(file, "/conda-meta", ".json")
