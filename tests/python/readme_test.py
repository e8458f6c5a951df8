"""The commands of the README run, and give its pictures."""

import os
import re
import shutil
import subprocess
import sys
import unittest
from pathlib import Path

from support import ROOT, Case, skip


def words_in(picture):
    return set(re.findall(r">([^<>]+)</text>", picture.read_text()))


class Readme(Case):
    def test_each_command_gives_a_picture_that_says_what_the_stored_one_does(self):
        for program in "chromium", "ns":
            if not shutil.which(program):
                skip(f"{program} is not on PATH")
        subprocess.run([sys.executable, ROOT / "docs/images/make.py", "."], check=True)

        shown = re.findall(r"\]\(docs/images/([^)]+)\)", (ROOT / "README.md").read_text())
        self.assertCountEqual(os.listdir(), shown)
        self.assertGreater(len(shown), 0)
        for name in shown:
            with self.subTest(name):
                self.assertTrue(words_in(Path(name)))
                self.assertEqual(words_in(Path(name)), words_in(ROOT / "docs/images" / name), "run docs/images/make.py")


if __name__ == "__main__":
    unittest.main()
