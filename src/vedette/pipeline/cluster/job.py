"""What travels between the machines of a cluster."""

import io
import tempfile
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl
from distributed import get_worker

from vedette.model.settings import Settings
from vedette.pipeline.analysis import Analysis
from vedette.pipeline.cluster.connection import check_worker, versions
from vedette.summarise.summary import Summaries


class Job:
    """The settings of a hunt, with the content of the files that summaries depend on, which workers may not have."""

    def __init__(self, settings: Settings) -> None:
        sites = {site: [path.absolute() for path in paths] for site, paths in settings.sites.items()}
        self.settings = replace(settings, sites=sites, allow=(), assets=None, baseline=None)
        named = [*settings.intel, *settings.rules, *filter(None, [settings.model])]
        self._files = {path: _contents(path) for path in named}
        self._versions = versions()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_analysis"}

    def check(self) -> None:
        """Refuse to run on a worker with other versions, even one that has joined late."""
        check_worker(f"the worker {get_worker().address}", versions(), self._versions)

    def summaries(self) -> Summaries:
        """Empty summaries. Each worker builds its own, since they hold functions."""
        return self._analysis[0].summaries()

    @cached_property
    def _analysis(self) -> tuple[Analysis, object]:
        self.check()
        folder = tempfile.TemporaryDirectory(prefix="vedette-")
        places = {path: Path(folder.name, str(number), path.name or "_") for number, path in enumerate(self._files)}
        for path, contents in self._files.items():
            for inner, content in contents.items():
                (places[path] / inner).parent.mkdir(parents=True, exist_ok=True)
                (places[path] / inner).write_bytes(content)
        settings = self.settings
        intel, rules = ([places[path] for path in paths] for paths in (settings.intel, settings.rules))
        model = settings.model and places[settings.model]
        return Analysis(replace(settings, intel=intel, rules=rules, model=model)), folder


def _contents(path: Path) -> dict[Path, bytes]:
    files: Iterable[Path] = filter(Path.is_file, path.rglob("*")) if path.is_dir() else [path]
    return {file.relative_to(path): file.read_bytes() for file in files}


class Parcel:
    """Tables by key, and a small ``note``. They travel as Arrow IPC, since category codes differ between processes."""

    def __init__(self, tables: Mapping[Any, pl.DataFrame], note: Any = None) -> None:
        self.tables, self.note = dict(tables), note

    def __sizeof__(self) -> int:
        """By this Dask chooses where to run a task, and what to spill to disk."""
        tables = self.tables.values()
        return sum(int(table.estimated_size()) + 16 * table.height * table.dtypes.count(pl.String) for table in tables)

    def __getstate__(self) -> tuple[dict[Hashable, bytes], Any]:
        return {key: _packed(table) for key, table in self.tables.items()}, self.note

    def __setstate__(self, state: tuple[dict[Hashable, bytes], Any]) -> None:
        self.tables, self.note = {key: pl.read_ipc_stream(data) for key, data in state[0].items()}, state[1]


def _packed(table: pl.DataFrame) -> bytes:
    table.rechunk().write_ipc_stream(data := io.BytesIO())
    return data.getvalue()
