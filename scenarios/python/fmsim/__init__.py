"""A parallel packet-level network simulator.

    results = fmsim.run("web.yaml", set={"traffic.web.load": 0.5}, ranks=2)
    results.flows.fct_ns.describe()

`run` and `sweep` do what the commands of those names do, and `load` opens what they wrote.
"""

from ._core import VERSION as _VERSION
from ._errors import Error, InputError, RunError, ScenarioWarning
from ._results import Results, Sweep, load
from ._runs import run, sweep

__version__ = _VERSION
__all__ = ["Error", "InputError", "Results", "RunError", "ScenarioWarning", "Sweep", "load", "run", "sweep"]
