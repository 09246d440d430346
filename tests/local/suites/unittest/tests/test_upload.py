import unittest

from tries import fails


class UploadTest(unittest.TestCase):
    def test_resumes(self):
        """A docstring moves the verdict to a line of its own."""
        print("and so does output")
        self.assertFalse(fails("flake"))

    def test_resumes_twice(self):
        self.assertFalse(fails("sibling"))
