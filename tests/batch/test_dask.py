"""A real scheduler and two worker processes on loopback."""

import sys
from contextlib import ExitStack

import pytest

from tests.batch.commands import (
    MAMMO,
    analyses,
    environment,
    family_of,
    finish,
    free_port,
    mammo,
    query,
    running,
    service,
    start,
    tables,
)
from tests.batch.conftest import PATIENT_NAME
from tests.batch.processes import assert_all_end, wait_until

pytest.importorskip("prefect_dask", reason="needs the dask extra")


def test_a_cluster_gives_the_local_tables_even_if_a_worker_dies(export, undisturbed, tmp_path):
    home, port = tmp_path / "prefect", free_port()
    env, address = environment(home), f"tcp://127.0.0.1:{port}"
    with ExitStack() as stack:

        def dask(name, *arguments, host="127.0.0.1"):
            on_loopback = "--host", host, "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
            log = tmp_path / f"{name}.log"
            command = service(log, "dask", *arguments, *on_loopback, env=env, cwd=tmp_path)
            return stack.enter_context(command)

        def decoders(worker):
            return running("mammo.batch.worker", family_of(worker))

        def join(name, **options):
            worker = dask(name, "worker", address, "--nthreads", 1, "--no-nanny", **options)
            wait_until(lambda: "Registered to" in (tmp_path / f"{name}.log").read_text())
            return worker

        def n_analysis_tasks():
            return len(query(home, "select name from task_run where name like 'Analysing%'"))

        dask("scheduler", "scheduler", "--port", port)
        workers = [join("a"), join("b")]

        calm = mammo("detect", export, "--out", tmp_path / "calm", "--dask", address, env=env)
        assert (calm.returncode, calm.stderr) == (1, ""), calm.stderr
        assert tables(tmp_path / "calm") == undisturbed
        assert not any(map(decoders, workers))
        assert n_analysis_tasks() > 0

        out = tmp_path / "disturbed"
        process = start(*MAMMO, "detect", export, "--out", out, "--dask", address, env=env)
        wait_until(lambda: analyses(out))
        victim = next(filter(decoders, workers))
        orphans = family_of(victim)
        victim.kill()
        assert len(analyses(out)) < 60
        assert finish(process).returncode == 1
        assert tables(out) == undisturbed
        assert_all_end(orphans)

        if sys.platform == "linux":  # where a second loopback address can stand for another machine
            join("elsewhere", host="127.0.0.2")
            out, n_before = tmp_path / "apart", n_analysis_tasks()
            assert mammo("detect", export, "--out", out, "--dask", address, env=env).returncode == 1
            assert tables(out) == undisturbed
            assert n_analysis_tasks() == n_before
    assert not (home / "distant-hosts").exists()
    assert all(PATIENT_NAME.encode() not in path.read_bytes() for path in home.glob("prefect.db*"))


def test_an_absent_scheduler_is_explained(export, tmp_path):
    env = environment(tmp_path / "prefect", DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT="1s")
    address = f"tcp://127.0.0.1:{free_port()}"
    refused = mammo("detect", export, "--out", tmp_path / "out", "--dask", address, env=env)
    assert refused.returncode == 2
    assert refused.stderr.startswith(f"mammo: error: no Dask cluster with workers at {address}")
