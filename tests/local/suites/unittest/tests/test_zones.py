import unittest

from tries import fails


class ZonesTest(unittest.TestCase):
    def test_later(self):
        self.assertFalse(fails("later"))
