import ctypes
import time


def test_fine():
    assert time.time() > 0


def test_segfault():
    ctypes.string_at(0)


def test_hangs():
    time.sleep(60)
