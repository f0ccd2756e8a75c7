"""Watching the processes that a test starts."""

import time
from contextlib import suppress
from pathlib import Path

import psutil

ROOT = Path(__file__).resolve().parents[2]


def wait_until(condition, limit_s=240):
    deadline = time.monotonic() + limit_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def assert_all_end(processes):
    try:
        wait_until(lambda: not any(map(is_alive, processes)), limit_s=20)
    finally:
        for process in filter(is_alive, processes):
            process.kill()
