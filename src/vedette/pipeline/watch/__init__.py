"""The hunt that never ends: it follows a folder, and keeps a case current."""

from vedette.pipeline.watch.loop import Watch, watch
from vedette.pipeline.watch.notices import Notice

__all__ = ["Notice", "Watch", "watch"]
