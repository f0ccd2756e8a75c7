"""Accounts that cannot write to a home folder, as in many containers and clusters."""

import atexit
import os
from pathlib import Path


def stand_in_for_home() -> None:
    """Put what cannot be kept at home in a temporary folder, which child processes inherit.

    numba cannot start without a folder for its cache, nor the embedded server without one for
    its database. The folder is new each time, since numba runs whatever it finds there.
    """
    home = Path(os.path.expanduser("~"))  # noqa: PTH111 (Path.home raises where there is none)
    folders = {"XDG_CACHE_HOME": home / ".cache"}
    if not os.path.lexists(home / ".prefect" / "profiles.toml"):  # it counts even if read-only
        folders["PREFECT_HOME"] = home / ".prefect"
    lacking = [n for n, folder in folders.items() if n not in os.environ and not _usable(folder)]
    if lacking:
        import shutil
        import tempfile

        scratch = tempfile.mkdtemp(prefix="mammo-")
        atexit.register(shutil.rmtree, scratch, ignore_errors=True)
        os.environ.update({name: str(Path(scratch, name)) for name in lacking})


def _usable(folder: Path) -> bool:
    """Whether it can be written to, or made."""
    nearest = next(path for path in (folder, *folder.parents) if os.path.exists(path))  # noqa: PTH110
    return folder.is_absolute() and nearest.is_dir() and os.access(nearest, os.W_OK)
