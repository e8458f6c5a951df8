"""fmsim.load, the frames, and the report in a notebook."""

import csv
import html.parser
import json
import os
import shutil
import sys
import unittest
import warnings
from pathlib import Path
from unittest import mock

import fmsim
from support import EXAMPLES, STORED, Case, needs, plugin, two_hops


def elements_of(text):
    found = []
    parser = html.parser.HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(text)
    return found


class Frames(Case):
    def test_every_cell_that_any_release_stored(self):
        pandas = needs("pandas")
        warnings.simplefilter("ignore", fmsim.ScenarioWarning)
        folders, names = sorted(STORED.glob("*/*/*/results")), set()
        for folder in folders:
            loaded = fmsim.load(folder)
            if isinstance(loaded, fmsim.Sweep):
                frames = {"sweep": loaded.table}
                self.assertEqual([run.summary["digest"] for run in loaded.runs.values()], list(loaded.table.digest))
            else:
                frames = {file.stem: getattr(loaded, file.stem) for file in loaded.folder.glob("*.csv")}
            names.update(frames)
            for name, frame in frames.items():
                with self.subTest(folder=folder, table=name), open(loaded.folder / f"{name}.csv") as file:
                    header, *rows = csv.reader(file)
                    self.assertEqual(list(frame.columns), header)
                    for column, cells in zip(header, zip(*rows)):
                        convert = {"i": int, "u": int, "f": float, "O": str}[frame[column].dtype.kind]
                        self.assertEqual([None if pandas.isna(value) else value for value in frame[column]],
                                         [convert(cell) if cell or convert is str else None for cell in cells], column)
        self.assertLessEqual({"sweep", "flows", "links", "flow_series", "link_series"}, names)

    def test_types_do_not_depend_on_the_cells(self):
        needs("pandas")
        warnings.simplefilter("ignore", fmsim.ScenarioWarning)
        record = {"links": "all", "flows": "all"}
        stream = {"kind": "cbr", "from": "a", "to": "b", "rate": "1Mbps"}
        runs = [fmsim.run(two_hops(record=record, **keys))
                for keys in ({}, {"duration": "3ms", "traffic": [stream, {"kind": "tcp", "from": "a", "to": "b"}]})]
        for table in "flows", "links", "flow_series", "link_series":
            self.assertEqual(*[dict(results.table(table).dtypes) for results in runs])
        flows = runs[1].flows
        self.assertEqual(dict(fmsim.run(two_hops(traffic=[])).flows.dtypes), dict(flows.dtypes))
        self.assertEqual([str(flows[column].dtype) for column in ("flow", "bytes", "start_ns", "slowdown")],
                         ["int64", "Int64", "float64", "float64"])
        self.assertTrue(flows.bytes.isna()[1] and flows.fct_ns.isna()[1])
        self.assertEqual(list(flows.entry), ["0", "1"])
        self.assertEqual(str(runs[0].flow_series.window_bytes.dtype), "Int64")

    def test_names_stay_as_they_were_given(self):
        needs("pandas")
        odd = ["NA", "1", "null", "nan", "True", "=1+1", "'=x", "'plain", "-5", "@a", " b ", 'c,"d"', "e\nf", "#g", "ü"]
        for names in ["1e3", "2.5"], odd:
            pairs = list(zip(names, names[1:] + names[:1]))
            entries = [name if not name.isdigit() else "digits" for name in names]
            results = fmsim.run({
                "topology": {"hosts": names, "switches": ["s"],
                             "links": [{"between": [name, "s"], "name": name} for name in names]},
                "traffic": [{"name": entry, "kind": "tcp", "from": a, "to": b, "size": 100}
                            for entry, (a, b) in zip(entries, pairs)],
                "record": {"links": "all", "interval": "1us"}})
            self.assertEqual(list(zip(results.flows["from"], results.flows.to)), pairs)
            self.assertEqual(list(results.flows.entry), entries)
            self.assertEqual(list(results.links.link[::2]), names)
            self.assertEqual(set(results.link_series["from"]), {"s", *names})

    def test_the_tables_of_jobs(self):
        needs("pandas")
        warnings.simplefilter("ignore", fmsim.ScenarioWarning)
        scenario = {"topology": {"generator": "leaf-spine", "leaves": 1, "spines": 1, "hosts_per_leaf": 4},
                    "traffic": [{"name": "=1", "kind": "training", "parallel": {"pipeline": 2, "data": 2},
                                 "model": {"layers": 2, "hidden": 16, "sequence": 16}, "global_batch": 4,
                                 "flops": 1e10, "iterations": 3}]}
        whole = fmsim.run(scenario)
        self.assertAlmostEqual(whole.iterations.time_ns.mean(), whole.summary["iteration_time_ns"], delta=0.001)
        self.assertEqual(len(whole.collectives), whole.summary["collectives_completed"])
        self.assertEqual(set(whole.timeline.track), {"stage 0", "stage 1"})
        self.assertEqual(set(whole.timeline.group), {"", "data", "pipeline"})
        self.assertEqual(set(whole.iterations.entry), {"=1"})
        self.assertIn("3 iterations and", repr(whole))

        durations = [f"{whole.collectives.start_ns.min() + 1}ns", "1s"]
        sweep = fmsim.sweep(scenario, {"duration": durations})
        self.assertEqual(list(sweep.table.jobs_unfinished), [1, 0])
        self.assertEqual(str(sweep.table.bus_bandwidth_bps.dtype), "Int64")
        cut = next(iter(sweep.runs.values()))
        self.assertTrue(cut.collectives.bus_bandwidth_bps.isna().any())
        for table in "collectives", "iterations", "timeline":
            self.assertEqual(dict(cut.table(table).dtypes), dict(whole.table(table).dtypes))
        self.assertRaisesRegex(FileNotFoundError, "training jobs", getattr, fmsim.run(two_hops()), "iterations")

    def test_counters(self):
        needs("pandas")
        results = fmsim.run(EXAMPLES / "ndp.yaml", plugins=plugin("ndp"))
        pulls = results.counters.query("counter == 'pulls'").value.sum()
        self.assertEqual(pulls, results.summary["counters"]["ndp.pulls"])
        self.assertRaisesRegex(FileNotFoundError, "record.flows", getattr, results, "flow_series")

    def test_only_a_frame_needs_pandas(self):
        with mock.patch.dict(sys.modules, pandas=None):
            results = fmsim.run(two_hops())
            self.assertIn("1 of 1 flows finished", repr(results))
            self.assertEqual(len(fmsim.sweep(two_hops(), seeds=[1, 2]).runs), 2)
            self.assertRaisesRegex(ImportError, "needs pandas", getattr, results, "flows")

    def test_tables_are_those_of_the_run_that_was_opened(self):
        needs("pandas")
        first = fmsim.run(two_hops(), out="o")
        os.chdir("o")
        self.assertEqual(list(first.flows.bytes), [1000000])
        os.chdir("..")
        fmsim.run(two_hops(), set={"traffic.bulk.size": "2MB"}, out="o", force=True)
        self.assertEqual(list(first.flows.bytes), [1000000])
        self.assertRaisesRegex(fmsim.InputError, "replaced", getattr, first, "links")


class Load(Case):
    def test_a_failed_run_opens_with_a_warning(self):
        with self.assertWarnsRegex(fmsim.ScenarioWarning, "failed: .*deadlock"):
            self.assertTrue(fmsim.load(STORED / "format-2/0.2.0/deadlock/results").summary["partial"])

    def test_what_holds_no_whole_results_is_refused(self):
        results = fmsim.run(two_hops(), out="later")
        shutil.copytree("later", "damaged")
        Path("damaged/flows.csv").write_text("")
        Path("later/summary.json").write_text(json.dumps(results.summary | {"format_version": 99}))
        os.mkdir("other")
        Path("other/sweep.csv").write_text("a,b\n")
        for folder, words in [("missing", "does not exist"), (".", "holds no results"), ("damaged", "damaged"),
                              ("later", "later"), ("other", "not the table of a sweep"),
                              ("later/flows.csv", "holds no results"),
                              (STORED / "format-1/0.1.1/roce/stopped", "has not ended")]:
            with self.subTest(folder):
                self.assertRaisesRegex(fmsim.InputError, words, fmsim.load, folder)


class Explain(Case):
    def test_a_flow_is_explained_and_a_wrong_number_refused(self):
        results = fmsim.run(two_hops())
        explanation = results.explain()
        self.assertEqual(explanation["path"], ["a", "s", "b"])
        self.assertEqual(sum(explanation["parts"].values()), explanation["fct_ns"])
        self.assertEqual(results.explain(0), explanation | {"worst_by": None})
        with self.assertRaisesRegex(fmsim.InputError, "no flow 1"):
            results.explain(1)


class Notebook(Case):
    def test_the_report_lies_in_a_sandboxed_frame(self):
        results = fmsim.run(two_hops(name='"></iframe><script>alert(1)</script>'))
        (tag, attributes), = elements_of(results._repr_html_())
        self.assertEqual((tag, attributes["sandbox"]), ("iframe", "allow-scripts allow-downloads"))
        self.assertEqual(attributes["srcdoc"], (results.folder / "report.html").read_text())

    def test_old_folders_and_sweeps_get_one_and_are_left_as_they_are(self):
        for name in "roce", "sweep":
            shutil.copytree(STORED / "format-1/0.1.1" / name / "results", name)
            before = sorted(os.listdir(name))
            (_, attributes), = elements_of(fmsim.load(name)._repr_html_())
            self.assertIn("script", [tag for tag, _ in elements_of(attributes["srcdoc"])])
            self.assertEqual(sorted(os.listdir(name)), before)


if __name__ == "__main__":
    unittest.main()
