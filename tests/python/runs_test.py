"""fmsim.run and fmsim.sweep."""

import datetime
import enum
import json
import os
import pickle
import signal
import threading
import unittest
import warnings
from decimal import Decimal
from pathlib import Path

import fmsim
from support import DEADLOCK, EXAMPLES, Case, command, endless, needs, plugin, two_hops, wait_until


class Run(Case):
    def test_a_dict_on_any_ranks_gives_what_the_command_gives_for_its_file(self):
        Path("sizes.cdf").write_text("1000 0\n90000 1\n")
        scenario = two_hops(traffic=[{"name": "web", "kind": "flows", "sizes": "sizes.cdf", "count": 5, "stop": "1ms"}])
        Path("scenario.yaml").write_text(json.dumps(scenario))
        done = command("run", "scenario.yaml", "--set", "traffic.web.count=20", "--seed", 7, "--out", "command")
        self.assertEqual(done.returncode, 0)
        for index, given in enumerate([scenario, "scenario.yaml", Path("scenario.yaml")]):
            results = fmsim.run(given, set={"traffic.web.count": 20}, seed=7, ranks=index + 1, transport="tcp")
            self.assert_same_outcome(results, fmsim.load("command"))
            self.assertEqual((results.summary["run"]["ranks"], results.summary["flows"]), (index + 1, 20))
            self.assertEqual(results.folder.parent, Path("results").absolute())
            self.assertEqual(os.stat(results.folder / "flows.csv").st_mode, os.stat("command/flows.csv").st_mode)

    def test_a_mistake_has_the_message_of_the_command(self):
        Path("bad.yaml").write_text("topology: {generator: dumbell}\n")
        for file in "bad.yaml", "missing.yaml":
            with self.assertRaises(fmsim.InputError) as caught:
                fmsim.run(file)
            self.assertEqual(f"fmsim: {caught.exception}\n", command("run", file).stderr)
        self.assertEqual(os.listdir(), ["bad.yaml"])

    def test_a_mistake_in_a_dict_names_its_key_and_no_line(self):
        looped = two_hops()
        looped["traffic"].append(looped)
        doubling = ["x" * 10000]
        for _ in range(50):
            doubling = [doubling, doubling]
        for scenario, message in [
            (two_hops(duration=5), 'duration is "5", which has no unit; write 5us or 5ms'),
            (two_hops(durration="1s"), 'the scenario has the unknown key "durration"; did you mean "duration"?'),
            (two_hops(seed=float("nan")), "seed is nan, which is not a finite number"),
            (two_hops(traffic=[{"to": {"b"}}]), "traffic[0].to is of the type set, which a scenario cannot hold"),
            (two_hops(record={None: 1}), "record has a key of the type NoneType, which should be text"),
            (looped, "traffic contains itself, or is nested deeper than the limit of 64"),
            (two_hops(events=doubling), "the scenario is larger than the limit of 32 MiB"),
        ]:
            with self.subTest(message), self.assertRaises(fmsim.InputError) as caught:
                fmsim.run(scenario)
            self.assertEqual(str(caught.exception), message)

    def test_wrong_arguments(self):
        for error, arguments in [
            (TypeError, {"set": ["seed=1"]}), (TypeError, {"out": 3}), (TypeError, {"plugins": [3]}),
            (fmsim.InputError, {"set": {"a=b": 1}}), (fmsim.InputError, {"out": ""}), (fmsim.InputError, {"ranks": 0}),
            (fmsim.InputError, {"seed": -1}), (fmsim.InputError, {"seed": 10**5000}), (fmsim.InputError, {"sync": []}),
            (fmsim.InputError, {"transport": "pigeon"}), (fmsim.InputError, {"set": {"name": "x" * 10**7}}),
        ]:
            with self.subTest(list(arguments)), self.assertRaises(error):
                fmsim.run(two_hops(), **arguments)
        self.assertRaises(TypeError, fmsim.run, [two_hops()])
        self.assertEqual(os.listdir(), [])

    def test_text_stays_text(self):
        class Word(str, enum.Enum):
            fast = "quick"

        for name in ["null", "~", "a: b", "[x, y]", "# no", "'q\" \\", "$(touch x); `y`", "-n", "1e3", "true", "007",
                     " padded ", "two\nlines", "Zürich 😀\x85\u2028\ufeff\x7f", "*alias", "a=b", Word.fast]:
            with self.subTest(name):
                self.assertEqual(fmsim.run(two_hops(name=name), out="o", force=True).summary["name"], name)
                self.assertEqual(fmsim.run(two_hops(), set={"name": name}, out="o", force=True).summary["name"], name)
        Path("-n").write_text(json.dumps(two_hops()))
        self.assertEqual(fmsim.run("-n", out="-o; x").folder, Path("-o; x").absolute())
        self.assertEqual(sorted(os.listdir()), ["-n", "-o; x", "o"])

    def stored_with(self, changes):
        results = fmsim.run(two_hops(duration="1s"), set=changes, out="o", force=True)
        return (results.folder / "scenario.yaml").read_text()

    def test_values_arrive_as_what_they_are(self):
        Path("my sizes.cdf").write_text("1000 0\n9000 1\n")
        entry = {"kind": "flows", "sizes": Path("my sizes.cdf"), "count": 3, "stop": datetime.timedelta(milliseconds=2)}
        stored = self.stored_with({"defaults.link.loss": 1e-05, "defaults.tcp": {"sack": False}, "duration": None,
                                   "traffic": (entry,), "seed": 2**64 - 1, "defaults.link.weight": Decimal("2.5")})
        for text in ["loss: 1e-05", "sack: false", "inputs/my_sizes.cdf", "stop: 2000000ns", f"seed: {2**64 - 1}",
                     "weight: 2.5"]:
            self.assertIn(text, stored)
        self.assertNotIn("duration", stored)

    def test_values_of_numpy_and_pandas(self):
        numpy, pandas = needs("numpy"), needs("pandas")
        stored = self.stored_with({
            "seed": numpy.uint64(2**63 + 1), "defaults.link.loss": numpy.float32(0.001), "name": numpy.str_("null"),
            "defaults.tcp.sack": numpy.bool_(False), "defaults.link.weight": numpy.float64(1.5),
            "defaults.link.delay": numpy.timedelta64(1500, "ns"), "topology.hosts": numpy.array(["a", "b", "c"]),
            "duration": pandas.Timedelta(seconds=9, nanoseconds=1)})
        for text in [f"seed: {2**63 + 1}", "loss: 0.001", 'name: "null"', "sack: false", "weight: 1.5",
                     "delay: 1500000ps", "duration: 9000000001ns", "hosts: [a, b, c]"]:
            self.assertIn(text, stored)

    def test_results_are_replaced_only_with_force(self):
        fmsim.run(two_hops(), out="o")
        self.assertRaisesRegex(fmsim.InputError, "force", fmsim.run, two_hops(), seed=2, out="o")
        self.assertEqual(fmsim.run(two_hops(), out="o", resume=True).summary["seed"], 1)
        self.assertEqual(fmsim.run(two_hops(), seed=2, out="o", force=True).summary["seed"], 2)

    def test_warnings_point_at_the_call(self):
        with self.assertWarns(fmsim.ScenarioWarning) as caught:
            fmsim.run(two_hops(duration="1s"), set={"traffic.bulk.start": "2s"})
        self.assertRegex(str(caught.warning), r"^traffic\[0\] starts too late")
        self.assertEqual(caught.filename, __file__)

    def test_a_run_that_fails_carries_what_it_measured(self):
        warnings.simplefilter("ignore", fmsim.ScenarioWarning)
        for arguments in {}, {"out": "o"}, {"out": "o", "resume": True}:
            with self.assertRaisesRegex(fmsim.RunError, "deadlock") as caught:
                fmsim.run(DEADLOCK, **arguments)
            self.assertTrue(pickle.loads(pickle.dumps(caught.exception)).results.summary["partial"])

    def test_plugins(self):
        results = fmsim.run(EXAMPLES / "ndp.yaml", plugins=[plugin("ndp")])
        self.assertGreater(results.summary["counters"]["ndp.pulls"], 0)

    def test_other_threads_go_on(self):
        # This scenario cannot end until the main thread has written its sizes.
        os.mkfifo("sizes.cdf")
        scenario = two_hops(traffic=[{"kind": "flows", "sizes": "sizes.cdf", "count": 5, "stop": "1ms"}])
        thread = threading.Thread(target=fmsim.run, args=[scenario], kwargs={"out": "o"})
        thread.start()
        Path("sizes.cdf").write_text("1000 0\n9000 1\n")
        thread.join()
        self.assertEqual(fmsim.load("o").summary["flows"], 5)

    def test_ctrl_c_leaves_a_checkpoint_and_no_process(self):
        # A terminal signals the whole group, and other programs only the interpreter.
        for index, (call, run, send) in enumerate([
            ("run(endless(), ranks=2", ".", os.killpg), ("run(endless(), ranks=2", ".", os.kill),
            ("sweep(endless(), seeds=[1, 2]", "seed=1", os.kill),
        ]):
            with self.subTest(call=call, send=send.__name__):
                child = self.start_script(f"try:\n  fmsim.{call}, out='{index}')\n"
                                          "except KeyboardInterrupt:\n  print('interrupted')")
                wait_until(Path(str(index), run, ".fmsim-unfinished/start").exists)
                send(child.pid, signal.SIGINT)
                self.assertEqual(self.output_of(child), "interrupted\n")
                self.assertRaises(ProcessLookupError, os.killpg, child.pid, 0)
                self.assertTrue(Path(str(index), run, "checkpoint.fmsim").exists())
        self.assertRaisesRegex(fmsim.InputError, "has not ended", fmsim.load, "0")

    def test_a_warning_that_is_an_error_stops_the_run(self):
        late = {"kind": "tcp", "from": "a", "to": "b", "size": "1KB", "start": "200h"}
        scenario = endless()
        scenario["traffic"].append(late)
        self.assertRaises(fmsim.ScenarioWarning, fmsim.run, scenario)
        self.assertRaises(ChildProcessError, os.waitpid, -1, os.WNOHANG)


class Sweep(Case):
    def test_it_has_the_folders_and_results_of_the_command(self):
        Path("scenario.yaml").write_text(json.dumps(two_hops()))
        command("sweep", "scenario.yaml", "--vary", "defaults.tcp.cc=cubic,newreno", "--vary",
                "defaults.link.loss=0,0.001", "--seeds", "3..4", "--out", "command")
        sweep = fmsim.sweep(two_hops(), {"defaults.tcp.cc": ["cubic", "newreno"], "defaults.link.loss": (0, 0.001)},
                            seeds=range(3, 5), jobs=2)
        expected = fmsim.load("command").runs
        self.assertEqual((list(sweep.runs), len(expected)), (list(expected), 8))
        for name, results in sweep.runs.items():
            self.assert_same_outcome(results, expected[name])

    def test_varied_values_come_back_with_their_types(self):
        needs("pandas")
        vary = {"name": ["a,b", "1", "NA", "=1+1"], "defaults.link.loss": [1e-05], "defaults.tcp.sack": [False],
                "defaults.tcp.initial_cwnd": [4], "traffic.bulk": [{"size": "1KB", "start": "1ms"}]}
        sweep = fmsim.sweep(two_hops(), vary, seeds=[2**64 - 1])
        table = sweep.table
        self.assertEqual([results.summary["name"] for results in sweep.runs.values()], vary["name"])
        self.assertEqual((list(table["name"]), list(table.folder)), (vary["name"], list(sweep.runs)))
        self.assertEqual([str(kind) for kind in table.dtypes.iloc[1:4]], ["float64", "bool", "int64"])
        self.assertEqual(list(table.iloc[0, 1:6]), [1e-05, False, 4, '{"size": "1KB", "start": "1ms"}', 2**64 - 1])

    def test_all_variants(self):
        scenario = two_hops(variants={"slow": {"defaults.link.rate": "10Mbps"}, "fast": {}})
        self.assertEqual(list(fmsim.sweep(scenario, {"variant": None}).runs), ["variant=slow", "variant=fast"])

    def test_a_failed_run_leaves_the_others(self):
        with self.assertRaisesRegex(fmsim.RunError, "cubik") as caught:
            fmsim.sweep(two_hops(), {"defaults.tcp.cc": ["cubik", "newreno"]})
        self.assertEqual(list(caught.exception.results.runs), ["defaults.tcp.cc=newreno"])

    def test_mistakes(self):
        for arguments in [{"vary": {"defaults.tcp.cc": "cubic"}}, {"vary": {"defaults.tcp.cc": []}}, {"seeds": 3},
                          {"vary": {"defaults.tcp.cc": ["cubik"]}}, {"seeds": range(10**9)}, {"seeds": [-1]}]:
            with self.subTest(arguments), self.assertRaises(fmsim.InputError):
                fmsim.sweep(two_hops(), **arguments)
        self.assertEqual(os.listdir(), [])


if __name__ == "__main__":
    unittest.main()
