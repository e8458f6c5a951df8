"""The extension module, which scenarios/python/module.cc defines."""

VERSION: str
MAX_NESTING: int
MAX_SCENARIO_BYTES: int


def find_results(folder: bytes, /) -> bytes:
    """The folder of the last run that ended there: `folder` or its partial/. Raises InputError if there is none."""
