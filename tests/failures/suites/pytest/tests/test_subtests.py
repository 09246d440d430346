import unittest


class TestSizes(unittest.TestCase):
    def test_even(self):
        for size in (1, 2, 3):
            with self.subTest(size=size):
                self.assertEqual(size % 2, 0)
