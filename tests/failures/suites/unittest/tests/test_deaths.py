import ctypes
import unittest


class DeathTest(unittest.TestCase):
    def test_fine(self):
        self.assertEqual(1, 1)

    def test_segfault(self):
        ctypes.string_at(0)
