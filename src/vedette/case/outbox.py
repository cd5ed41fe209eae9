"""Messages that wait on disk until their destination takes them."""

import time
from pathlib import Path

from vedette.case.atomic import replacing
from vedette.case.watch_state import FOLDER


class Outbox:
    """The queue of one destination: a file for each message, named by the order in which they came."""

    def __init__(self, case: Path, name: str) -> None:
        self.folder = case / FOLDER / "outbox" / name

    def put(self, message: bytes) -> None:
        number = max([time.time_ns(), *(int(path.stem) + 1 for path in self.waiting()[-1:])])
        with replacing(self.folder / f"{number:020}.message") as file:
            file.write(message)

    def waiting(self) -> list[Path]:
        """The messages, oldest first. Delete each once it is delivered."""
        return sorted(self.folder.glob("[0-9]*.message"))

    def set_aside(self, message: Path) -> Path:
        """Keep a message that will never be accepted from holding up the others."""
        return message.rename(message.with_suffix(".refused"))
