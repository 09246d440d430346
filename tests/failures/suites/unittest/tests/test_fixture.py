import unittest


class DatabaseTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        raise ConnectionRefusedError(111, "Connection refused")

    def test_saved(self):
        self.assertEqual(1, 1)
