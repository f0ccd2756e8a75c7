import os
import sys

from tests.batch.commands import finish, start

# Leaves numba only the user's cache folder, as a read-only site-packages does.
READ_ONLY_INSTALL = {"NUMBA_CACHE_LOCATOR_CLASSES": "UserWideCacheLocator"}
SCRIPT = """
import os, mammo.blocks.margins
print(os.environ.get("XDG_CACHE_HOME"), os.environ.get("PREFECT_HOME"))
"""


def folders(home, **settings):
    inherited = {k: v for k, v in os.environ.items() if k not in ("XDG_CACHE_HOME", "PREFECT_HOME")}
    env = inherited | READ_ONLY_INSTALL | {"HOME": str(home)} | settings
    done = finish(start(sys.executable, "-c", SCRIPT, env=env))
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_without_a_home_a_temporary_folder_stands_in_and_is_removed(tmp_path):
    cache, prefect = folders(os.devnull, TMPDIR=str(tmp_path))
    assert cache.startswith(str(tmp_path)) and prefect.startswith(str(tmp_path))
    assert not list(tmp_path.iterdir())


def test_a_home_and_the_users_own_choices_are_kept(tmp_path):
    assert folders(tmp_path) == ["None", "None"]
    assert folders(os.devnull, PREFECT_HOME="mine")[1] == "mine"
