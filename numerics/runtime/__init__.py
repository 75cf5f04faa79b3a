"""Worker processes, timeouts, thread limits, atomic writes and progress."""
