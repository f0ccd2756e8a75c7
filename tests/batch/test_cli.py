import sys

import pytest

from mammo import __version__
from mammo.cli import main
from tests.batch.commands import finish, mammo, rows, start


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("detect missing --out out", "missing"),
        ("detect in", "--out"),
        ("detect in --out out --interval 25 10", "interval [25, 10]"),
        ("detect in --out out --interval nan 10", "interval"),
        ("train in --out out --prevalence 0", "prevalence"),
        ("detect in --out out --workers 0", "workers"),
        ("detect in --out out --timeout 0", "timeout"),
        ("detect in --out out --workers 2 --dask tcp://127.0.0.1:1", "not both"),
        ("detect in --out out --no-prefect --spacing-mm 70", "spacing"),
        ("detect in --out out --no-prefect --model in/note.txt", "not a mammo model"),
        ("detect in --out in/note.txt --no-prefect", "is a file"),
        ("detect in --out in/note.txt/out --no-prefect", "Not a directory"),
        ("import unknown in --images in --out out", "unknown"),
        ("detcet", "detect"),
    ],
)
def test_a_mistake_gets_one_line_and_status_2(command, cause, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "note.txt").write_text("text")
    assert main(command.split()) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not (tmp_path / "out").exists()


def test_version():
    assert mammo("--version").stdout == f"mammo {__version__}\n"


def imported_by(*arguments):
    """Top-level packages that the command imports, in any of its processes but the workers."""
    script = (
        "import atexit, sys; from mammo.cli import main;"
        "atexit.register(lambda: print(*sys.modules, file=sys.stderr)); sys.exit(main())"
    )
    done = finish(start(sys.executable, "-c", script, *arguments))
    assert done.returncode == 0, done.stderr
    return {name.partition(".")[0] for name in done.stderr.split()}


def test_help_imports_no_heavy_library():
    assert not imported_by("--help") & {"numpy", "prefect", "rich", "pydicom", "jinja2"}


def test_one_file_needs_no_server_and_no_training_library(save, tmp_path):
    imported = imported_by("detect", save(tmp_path / "one.dcm", 0), "--out", tmp_path / "out")
    assert not imported & {"prefect", "sklearn", "scipy", "matplotlib", "pydantic", "numba"}
    assert [row["status"] for row in rows(tmp_path / "out" / "results.csv")] == ["ok"]


def test_one_bad_file_is_explained_on_the_terminal(tmp_path, capsys):
    (tmp_path / "é.dcm").touch()
    assert main(["detect", str(tmp_path / "é.dcm"), "--out", str(tmp_path / "out")]) == 2
    assert "é.dcm: the file is empty" in capsys.readouterr().out


def test_a_prevalence_that_looks_like_a_percentage_is_queried(tmp_path, capsys):
    (tmp_path / "a.dcm").touch()
    main(["detect", str(tmp_path / "a.dcm"), "--out", str(tmp_path / "out"), "--prevalence", "5"])
    assert "for 5%, give 0.05" in capsys.readouterr().err


def test_the_starter_model_has_a_name_that_a_file_outranks(
    phantom_dataset, small_config, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    options = ["--model", "starter", "--no-prefect", "--workers", "1"]
    evaluate = ["evaluate", str(phantom_dataset), "--out", "costs", "--config", small_config]
    detect = ["detect", str(phantom_dataset / "00.png"), "--out", "found", "--spacing-mm", "0.1"]
    assert main([*evaluate, *options]) == main([*detect, *options]) == 0
    assert "Starter model" in (tmp_path / "costs" / "report.html").read_text(encoding="utf-8")
    (tmp_path / "starter").mkdir()
    assert main([*detect, *options]) == 2
    assert "no model file at starter" in capsys.readouterr().err
