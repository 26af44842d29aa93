"""Giving freed memory back to the system."""

import ctypes


def trim() -> None:
    """Each thread has a heap of its own, in which glibc would keep freed weights and pictures."""
    ctypes.CDLL(None).malloc_trim(0)
