"""A job as a flow run."""

from contextvars import ContextVar
from functools import partial

from prefect import flow
from prefect.artifacts import create_markdown_artifact
from prefect.states import Completed, Failed, State

from mammo.flows.privacy import revealing_errors, withholding_errors
from mammo.flows.runner import PrefectRunner
from mammo.jobs import load_job
from mammo.jobs.requests import Execution, Request, Summary

private_flow = partial(flow, persist_result=False, log_prints=False)

# Not flow parameters: Prefect stores those, and the paths in a command may name patients.
_command: ContextVar[tuple[str, Request, Execution, list[Summary]]] = ContextVar("command")


def run_job(job: str, request: Request, execution: Execution) -> Summary:
    """Call this inside a flow."""
    if execution.dask:
        from mammo.flows.dask import DaskRunner

        runner: PrefectRunner = DaskRunner(execution.dask, execution.timeout_s)
    else:
        runner = PrefectRunner(execution.workers, execution.timeout_s)
    with runner:
        summary = load_job(job)(request, runner)
    create_markdown_artifact(summary.line, key=f"mammo-{job}", description="Summary")
    return summary


def final_state(summary: Summary) -> State:
    if summary.exit_status == 2:
        return Failed(message=summary.line)
    name = "Incomplete" if summary.exit_status else "Completed"
    return Completed(name=name, message=summary.line)


@private_flow()
def command_flow() -> State:
    job, request, execution, summaries = _command.get()
    with withholding_errors():
        summaries.append(run_job(job, request, execution))
    return final_state(summaries[0])


def run_command(job: str, request: Request, execution: Execution) -> Summary:
    summaries: list[Summary] = []
    _command.set((job, request, execution, summaries))
    state = command_flow.with_options(name=f"mammo-{job}")(return_state=True)
    if not summaries:
        with revealing_errors():
            state.result()
    return summaries[0]
