"""Reporting the current stage of a long computation to its caller. Nothing here prints."""

from collections.abc import Callable
from contextvars import ContextVar

stage_listener: ContextVar[Callable[[str], None] | None] = ContextVar("stage_listener", default=None)
"""A callback that receives a short description of each stage."""


def report_stage(stage: str) -> None:
    if (listener := stage_listener.get()) is not None:
        listener(stage)
