"""A parallel packet-level network simulator.

    results = fmsim.run("web.yaml", set={"traffic.web.load": 0.5}, ranks=2)
    results.flows.fct_ns.describe()

`run` and `sweep` do what the commands of those names do, and `load` opens what they wrote. A `Simulation` is a
run in this process, which the caller steps, reads and changes.
"""

from ._core import VERSION as _VERSION
from ._errors import Error, InputError, RunError, ScenarioWarning
from ._network import Flow, Link
from ._results import Results, Sweep, load
from ._runs import run, sweep
from ._simulation import Simulation

__version__ = _VERSION
__all__ = [
    "Error", "Flow", "InputError", "Link", "Results", "RunError", "ScenarioWarning", "Simulation", "Sweep", "load",
    "run", "sweep",
]
