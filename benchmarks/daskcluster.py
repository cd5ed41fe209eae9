"""A real ``dask scheduler`` with ``dask worker`` processes, on loopback."""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import psutil
from distributed import Client

_DASK = [sys.executable, "-m", "dask"]
_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster(ExitStack):
    """Use it in a ``with`` block, which ends its processes."""

    def __init__(self, folder: Path, **environment: str) -> None:
        super().__init__()
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.environment = folder, os.environ | {"POLARS_MAX_THREADS": "1"} | environment
        self.workers: list[psutil.Popen] = []

    def __enter__(self) -> "Cluster":
        file = self.folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", str(file))
        while not (file.exists() and file.read_text().endswith("}")):
            if self.scheduler.poll() is not None:
                raise RuntimeError((self.folder / "dask.log").read_text())
            time.sleep(0.05)
        self.address = json.loads(file.read_text())["address"]
        self.client = self.enter_context(Client(self.address, set_as_default=False))
        return self

    def grow_to(self, count: int, *options: str) -> None:
        """Start single-threaded workers until there are so many. No nanny revives one that is killed."""
        self.workers = [worker for worker in self.workers if worker.poll() is None]
        alone = ["--no-nanny", "--nthreads", "1", "--local-directory", str(self.folder), *options]
        self.workers += [self._start("worker", self.address, *alone) for _ in range(count - len(self.workers))]
        self.client.wait_for_workers(count, timeout=120)

    def _start(self, *arguments: str) -> psutil.Popen:
        log = self.enter_context((self.folder / "dask.log").open("a"))
        process = psutil.Popen(
            [*_DASK, *arguments, *_LOOPBACK], env=self.environment, stdout=log, stderr=subprocess.STDOUT
        )
        self.callback(process.wait)
        self.callback(lambda: process.poll() is None and process.kill())
        return process

    def killer(self, activity: str):
        """A ``progress`` for a hunt, which kills the worker that holds most when ``activity`` is first reported."""
        alive = len(self.workers)

        def progress(current: str, _: float) -> None:
            if current == activity and len(self.workers) == alive:
                holdings, pids = self.client.has_what(), self.client.run(os.getpid)
                pid = pids[max(holdings, key=lambda address: len(holdings[address]))]
                (victim,) = (worker for worker in self.workers if worker.pid == pid)
                victim.kill()
                victim.wait()
                self.workers.remove(victim)

        return progress
