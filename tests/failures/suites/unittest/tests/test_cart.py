import unittest


class CartTest(unittest.TestCase):
    def test_empty(self):
        self.assertEqual(sum([]), 0)

    def test_total(self):
        """The total is the sum of the prices."""
        self.assertEqual(sum([1, 2]), 4)

    def test_discount(self):
        try:
            {}["TEN"]
        except KeyError as error:
            raise ValueError("unknown code TEN") from error

    def test_sizes(self):
        for size in (1, 2, 3):
            with self.subTest(size=size):
                self.assertEqual(size % 2, 0)

    @unittest.expectedFailure
    def test_rounding(self):
        self.assertEqual(0.1 + 0.2, 0.3)
