"""Reaching a cluster, and turning whatever goes wrong on it into one line."""

import asyncio
import logging
import os
import platform
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any

import polars as pl
from dask.system import CPU_COUNT
from distributed import Client, Future, KilledWorker, LocalCluster, Security, wait
from distributed.comm import CommClosedError, connect
from distributed.versions import VersionMismatchWarning

import vedette
from vedette.model.errors import VedetteError

#: Seconds to wait for the scheduler, for its first worker, and for another once the last has died.
CONNECT_SECONDS, FIRST_WORKER_SECONDS, NEXT_WORKER_SECONDS = 4, 10, 60


@contextmanager
def connected(address: str) -> Iterator[Client]:
    """A client of the scheduler at ``address``, or of a new one on this machine if that is ``local``."""
    with ExitStack() as stack:
        stack.enter_context(_quietly())
        target = stack.enter_context(_local_cluster()) if address == "local" else _answering(address)
        client = stack.enter_context(Client(target, set_as_default=False))
        try:
            _await_worker(client, address, FIRST_WORKER_SECONDS)
            _check_versions(client)
            yield client
        except KilledWorker as error:
            raise VedetteError(f"--cluster {address}: workers keep dying, perhaps for want of memory") from error
        except (CancelledError, CommClosedError) as error:
            raise VedetteError(f"--cluster {address}: lost the scheduler") from error


def gather(client: Client, futures: Sequence[Future], progress: Callable[[float], None] = lambda done: None) -> Any:
    """The results of ``futures``. Dask redoes the work of a worker that dies, but would wait for ever for one."""
    while not all(future.done() for future in futures):
        for future in futures:
            if future.status in ("error", "cancelled"):
                future.result()
        progress(sum(future.done() for future in futures) / len(futures))
        try:
            with client.as_current():
                wait(futures, timeout=1)
        except TimeoutError:
            _await_worker(client, client.scheduler.address if client.scheduler else "", NEXT_WORKER_SECONDS)
    return client.gather(futures)


def versions() -> dict[str, str]:
    """What all machines must share. Polars is among it since workers must hash events alike."""
    python = ".".join(platform.python_version_tuple()[:2])
    return {"python": python, "vedette": vedette.__version__, "polars": pl.__version__}


def check_worker(worker: str, theirs: dict[str, Any], ours: dict[str, str]) -> None:
    """Refuse a worker that has other versions."""
    for name, version in ours.items():
        if not f"{theirs.get(name)}.".startswith(f"{version}."):
            has = f"{name} {theirs[name]}" if theirs.get(name) else f"no {name}"
            raise VedetteError(f"--cluster: {worker} has {has}, and this machine has {version}; install the same")


def _answering(address: str) -> str:
    """``address``, if Dask answers there. A client that fails to connect would linger, and hold up the exit."""

    async def knock() -> None:
        comm = await connect(address, CONNECT_SECONDS, **Security().get_connection_args("client"))
        await comm.close()

    try:
        with ThreadPoolExecutor(1) as thread:  # a notebook's own thread has an event loop already
            thread.submit(asyncio.run, knock()).result()
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise VedetteError(f"--cluster {address}: cannot reach a Dask scheduler there ({error})") from error
    return address


def _check_versions(client: Client) -> None:
    installed: Any = client.get_versions(packages=["vedette", "polars"])
    for address, found in installed["workers"].items():
        check_worker(f"the worker {address}", found["packages"], versions())


def _await_worker(client: Client, address: str, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while True:
        if client.status != "running":
            raise CommClosedError
        if client.nthreads():
            return
        if time.monotonic() > deadline:
            raise VedetteError(f"--cluster {address}: has no workers; start some with dask worker {address}")
        time.sleep(0.2)


def _local_cluster() -> LocalCluster:
    """One single-threaded worker for each core, which only this machine can reach."""
    return LocalCluster(
        n_workers=CPU_COUNT,
        threads_per_worker=1,
        host="127.0.0.1",
        scheduler_port=0,
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=logging.CRITICAL,
        env={"POLARS_MAX_THREADS": os.environ.get("POLARS_MAX_THREADS", "1")},
    )


@contextmanager
def _quietly() -> Iterator[None]:
    """Dask logs a traceback for each error that it also raises."""
    loggers = [logging.getLogger(name) for name in ("distributed", "distributed.client", "tornado", "asyncio")]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.CRITICAL)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", VersionMismatchWarning)
            warnings.filterwarnings("ignore", "Sending large graph")
            yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)
