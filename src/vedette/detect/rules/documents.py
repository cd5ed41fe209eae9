"""The YAML documents of rule files, each of which knows where it stands."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from sigma.exceptions import SigmaError
from sigma.rule.base import SigmaYAMLLoader, check_alias_expansion

from vedette.model.errors import VedetteError

MOST_BYTES = 20_000_000
MOST_DEPTH = 30


@dataclass(frozen=True)
class Document:
    path: Path
    node: yaml.Node
    content: dict[str, Any]

    @property
    def place(self) -> str:
        return f"{self.path}, line {self.node.start_mark.line + 1}"

    def error(self, cause: str, *clues: Any) -> VedetteError:
        """An error at the first line that holds one of ``clues``, or else a word that ``cause`` quotes."""
        words = [*map(str, clues), *re.findall(r"'([^']+)'", cause)]
        scalars = list(_scalars(self.node))
        exact = (node for word in words for node in scalars if word in (node.value, *node.value.split("|")))
        partial = (node for word in words for node in scalars if word in node.value)
        node = next(exact, None) or next(partial, self.node)
        return VedetteError(f"{self.path}, line {node.start_mark.line + 1}: {cause}")

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Turns what pySigma raises into an error at this document. It does not check the type of every value."""
        try:
            yield
        except SigmaError as error:
            about = re.match("Sigma(Condition|Level|Status|Timespan|Logsource|Identifier|Date)", type(error).__name__)
            keys = [about[1].lower().replace("identifier", "id")] if about else []
            raise self.error(" ".join(str(error).split()), *keys) from error
        except (AttributeError, TypeError, KeyError, IndexError, ValueError, RecursionError) as error:
            raise self.error(f"this is not laid out as a rule ({error})") from error


def read_documents(paths: Iterable[Path]) -> list[Document]:
    """Every document in the files, and in the ``.yml`` and ``.yaml`` files under the folders. A copy counts once."""
    documents: dict[str, Document] = {}
    for path in paths:
        found = [document for file in _files(path) for document in _documents(file)]
        if not found:
            raise VedetteError(f"{path}: holds no rules in YAML")
        for number, document in enumerate(found):
            # A rule that takes its other parts from an earlier document is a copy only of itself.
            whole = "title" in document.content and "action" not in document.content
            documents.setdefault(repr(document.content) if whole else f"{document.path} {number}", document)
    return list(documents.values())


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    named = (file for file in path.rglob("*") if file.suffix.lower() in (".yml", ".yaml") and file.is_file())
    return sorted(file for file in named if not any(part.startswith(".") for part in file.relative_to(path).parts))


def _documents(path: Path) -> Iterator[Document]:
    if path.stat().st_size > MOST_BYTES:
        raise VedetteError(f"{path}: a file of rules may hold at most {MOST_BYTES // 10**6} MB")
    data, line = path.read_bytes(), 1
    loader = SigmaYAMLLoader(data)
    try:
        _check_depth(path, data)
        while loader.check_node() and (node := loader.get_node()):
            line = node.start_mark.line + 1
            if (content := loader.construct_document(node)) is None:
                continue
            if not isinstance(content, dict):
                raise VedetteError(f"{path}, line {line}: a rule is a mapping, with keys such as title")
            check_alias_expansion(content)
            yield Document(path, node, content)
    except yaml.MarkedYAMLError as error:
        marks = [mark.line + 1 for mark in (error.problem_mark, error.context_mark) if mark] or [line]
        context = f" ({error.context}, from line {marks[-1]})" if error.context else ""
        raise VedetteError(f"{path}, line {marks[0]}: {error.problem}{context}") from error
    except (yaml.YAMLError, SigmaError, ValueError, TypeError) as error:
        raise VedetteError(f"{path}, line {line}: {str(error).splitlines()[0]}") from error


def _check_depth(path: Path, data: bytes) -> None:
    depth = 0
    for event in yaml.parse(data, SigmaYAMLLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MOST_DEPTH and event.start_mark:
            raise VedetteError(f"{path}, line {event.start_mark.line + 1}: nested more than {MOST_DEPTH} deep")


def _scalars(node: yaml.Node) -> Iterator[yaml.ScalarNode]:
    if isinstance(node, yaml.ScalarNode):
        yield node
        return
    for child in node.value:
        for part in child if isinstance(child, tuple) else (child,):
            yield from _scalars(part)
