"""Shared by every other layer: types, errors, input validation, brackets and ball arithmetic."""

import time

IMPORT_TIME = time.time()
"""When this process began to load sharpmin. A source file modified later may differ from the loaded code."""
