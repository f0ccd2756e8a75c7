"""Runners that turn a job's steps and chunks into Prefect tasks."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cached_property, partial
from typing import Any, TypeVar

from prefect import task
from prefect.artifacts import create_progress_artifact, update_progress_artifact
from prefect.cache_policies import NO_CACHE
from prefect.task_runners import TaskRunner, ThreadPoolTaskRunner
from prefect.utilities.annotations import quote

from mammo.batch import Outcome, Runner
from mammo.batch.chunks import Chunk, run_chunk
from mammo.batch.runner import Submitted
from mammo.flows.privacy import revealing_errors, withholding_errors

T = TypeVar("T")

PROGRESS_INTERVAL_S = 5

# Not a task parameter: Prefect would walk its data, and send it to Dask with every chunk.
_step: ContextVar[Callable[[], Any]] = ContextVar("step")

private_task = partial(task, cache_policy=NO_CACHE, persist_result=False, log_prints=False)


@private_task(name="step", task_run_name="{title}")
def step_task(title: str) -> quote:
    with withholding_errors():
        return quote(_step.get()())


@private_task(name="chunk", task_run_name="{title}")
def chunk_task(title: str, chunk: Chunk) -> quote:
    with withholding_errors():
        return quote(run_chunk(chunk))


class PrefectRunner(Runner):
    """Each chunk's task is a thread that waits on a worker process."""

    def __init__(self, workers: int | None, timeout_s: float) -> None:
        super().__init__(workers, timeout_s)
        self.resources = ExitStack()

    def __exit__(self, *error: object) -> None:
        with self.resources:
            super().__exit__(*error)

    @cached_property
    def task_runner(self) -> TaskRunner[Any]:
        return self.resources.enter_context(ThreadPoolTaskRunner(max_workers=self.n_slots))

    def step(self, title: str, function: Callable[..., T], *args: Any) -> T:
        token = _step.set(partial(function, *args))
        try:
            with revealing_errors():
                return step_task(title).unquote()
        finally:
            _step.reset(token)

    def submit(self, title: str, chunk: Chunk) -> Submitted:
        return self.task_runner.submit(chunk_task, {"title": title, "chunk": quote(chunk)})

    def collect(self, future: Any) -> list[Outcome]:
        with revealing_errors():
            return future.result().unquote()

    @contextmanager
    def progress(self, title: str, total: int) -> Iterator[Callable[[int], None]]:
        artifact: Any = create_progress_artifact(0, description=title)
        shown_at = time.monotonic()

        def show(n_done: int) -> None:
            nonlocal shown_at
            show_bar(n_done)
            if time.monotonic() - shown_at > PROGRESS_INTERVAL_S:
                update_progress_artifact(artifact, 100 * n_done / total)
                shown_at = time.monotonic()

        with super().progress(title, total) as show_bar:
            yield show
        update_progress_artifact(artifact, 100)
