"""The examples of docs/python.md run, one after the other."""

import contextlib
import io
import re
import unittest

from support import ROOT, Case, needs


class Manual(Case):
    def test_the_examples_run(self):
        needs("pandas")
        examples = re.findall(r"^```python\n(.*?)^```$", (ROOT / "docs/python.md").read_text(), re.M | re.S)
        self.assertGreater(len(examples), 1)
        names = {}
        for example in examples:
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                exec(example, names)
            self.assertRegex(printed.getvalue(), r"\d")


if __name__ == "__main__":
    unittest.main()
