"""No mistake with a Simulation crashes the interpreter, or changes the run."""

import copy
import datetime
import gc
import os
import pickle
import signal
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor

import fmsim
from support import Case, endless, two_hops, wait_until

TRANSFER = {"kind": "tcp", "from": "a", "to": "b", "size": "100KB"}


def calls_of(simulation):
    flow, link = simulation.flow(0), simulation.link("a", "s")
    return [lambda: simulation.run_for("1us"), lambda: simulation.link("a", "s"), simulation.links, simulation.flows,
            lambda: simulation.flow(0), lambda: simulation.set_link("a", "s", rate=1e9), simulation.fork,
            lambda: simulation.link_down("a", "s"), lambda: simulation.add_traffic(TRANSFER), simulation.finish,
            simulation.finish_now, lambda: flow.acked_bytes, lambda: flow.set_window(3000), lambda: link.queue_bytes,
            lambda: flow.set_rate(None), lambda: link.source]


class Values(Case):
    def test_a_wrong_value_is_refused_and_changes_nothing(self):
        looped = {}
        looped["size"] = looped
        wrong = [-1, -0.2, "-1us", 10**30, 10**5000, 1e300, float("nan"), float("inf"), "", "soon", "1e999s", "\ud800",
                 "1\0", "5 parsecs", True, b"1ms", [], looped, object(), 1j, datetime.timedelta.max,
                 datetime.timedelta(-1)]
        simulation = fmsim.Simulation(two_hops())
        simulation.run_until("1ms")
        flow = simulation.flow(0)
        calls = [simulation.run_until, simulation.run_for, simulation.link, simulation.flow, simulation.flows,
                 simulation.link_down, simulation.link_up, simulation.add_traffic, flow.set_window, flow.set_rate,
                 lambda value: simulation.link("a", value), lambda value: simulation.set_link(value, "s", loss=0),
                 *(lambda value, key=key: simulation.set_link("a", "s", **{key: value})
                   for key in ("rate", "delay", "loss", "reverse")),
                 *(lambda value, key=key: simulation.add_traffic(TRANSFER | {key: value})
                   for key in ("kind", "to", "size", "start"))]
        for call_number, call in enumerate(calls):
            for value_number, value in enumerate(wrong):
                with self.subTest(call=call_number, value=value_number):
                    self.assertRaises((fmsim.InputError, TypeError), call, value)
        self.assert_same_outcome(simulation.finish(), fmsim.run(two_hops()))

    def test_messages(self):
        simulation = fmsim.Simulation(two_hops())
        simulation.run_until("1ms")
        for call, message in [
            (lambda: simulation.run_for(5), 'the time is "5", which has no unit; write 5us or 5ms'),
            (lambda: simulation.run_until("1us"), 'the time is "1us", which has passed: it is now 1ms'),
            (lambda: simulation.flow(1), "there is no flow 1: the scenario has 1, counted from 0"),
            (lambda: simulation.flows("bulky"), 'traffic has no entry "bulky"; did you mean "bulk"?'),
            (lambda: simulation.link("a", "b"), "no link joins a and b"),
            (lambda: simulation.flow(0).set_window(0),
             'the window is "0B", which should be above 0; None leaves it to the congestion control'),
            (lambda: simulation.set_link("a", "s", delay=5),
             'set_link.delay is "5", which has no unit; write 5us or 5ms'),
            (lambda: simulation.add_traffic(TRANSFER | {"start": 5}),
             'entry.start is "5", which has no unit; write 5us or 5ms'),
            (lambda: fmsim.Simulation(two_hops(duration=5)), 'duration is "5", which has no unit; write 5us or 5ms'),
        ]:
            with self.subTest(message), self.assertRaises(fmsim.InputError) as caught:
                call()
            self.assertEqual(str(caught.exception), message)

    def test_extreme_values_that_are_allowed(self):
        for window, rate in (1, None), (2**60, None), (None, 1), (None, 10**18), (2**60, 1):
            with self.subTest(window=window, rate=rate), fmsim.Simulation(endless()) as simulation:
                simulation.flow(0).set_window(window)
                simulation.flow(0).set_rate(rate)
                self.assertTrue(simulation.run_for("2ms"))
                self.assertGreater(simulation.flow(0).acked_bytes, 0)

    def test_a_reading_cannot_be_assigned(self):
        link = fmsim.Simulation(two_hops()).link("a", "s")
        for name in "rate_bps", "rate":
            self.assertRaises(AttributeError, setattr, link, name, 5)


class Lifetimes(Case):
    def test_use_after_the_end(self):
        for end, word in ("close", "closed"), ("finish", "finished"):
            simulation = fmsim.Simulation(two_hops(duration="1s"))
            calls, link = calls_of(simulation), simulation.link("a", "s")
            simulation.run_until("1s")
            getattr(simulation, end)()
            simulation.close()
            for call in calls:
                self.assertRaisesRegex(RuntimeError, f"the simulation is {word}", call)
            self.assertEqual((repr(simulation), repr(link)), ("<fmsim.Simulation at 1.0 s>", "<fmsim.Link 0>"))

    def test_a_flow_and_a_fork_outlive_their_simulation(self):
        simulation = fmsim.Simulation(two_hops())
        simulation.run_until("1ms")
        flow, fork = simulation.flow(0), simulation.fork()
        del simulation
        gc.collect()
        self.assertEqual(flow.acked_bytes, fork.flow(0).acked_bytes)
        del flow
        self.assert_same_outcome(fork.finish(), fmsim.run(two_hops()))

    def test_objects_that_were_not_made_properly(self):
        simulation = fmsim.Simulation(two_hops())
        self.assertRaises(AttributeError, fmsim.Simulation.__new__(fmsim.Simulation).run_for, "1ms")
        self.assertRaises(AttributeError, fmsim.Flow.__new__(fmsim.Flow).set_window, 1)
        for handle, number in [(None, 0), (datetime.datetime_CAPI, 0), (simulation._handle, 99),
                               (simulation._handle, -1), (simulation._handle, 2**32)]:
            self.assertRaises((ValueError, IndexError, TypeError), getattr, fmsim.Flow(handle, number), "acked_bytes")
            self.assertRaises((ValueError, IndexError, TypeError), getattr, fmsim.Link(handle, number), "source")
        for duplicate in pickle.dumps, copy.copy, copy.deepcopy:
            self.assertRaisesRegex(TypeError, r"fork\(\)", duplicate, simulation)
        self.assertRaises(TypeError, pickle.dumps, simulation.flow(0))

    def test_a_forked_process_cannot_disturb_its_parent(self):
        child = self.start_script("""
scenario = two_hops(record={"links": "all", "interval": "10us"})
with fmsim.Simulation(scenario, out="parent") as simulation:
    simulation.run_until("4ms")
    if os.fork() == 0:
        fmsim.Simulation(scenario, out="child").finish()
        try:
            simulation.finish()
        except RuntimeError as error:
            print(error)
        sys.exit()
    assert os.wait()[1] == 0
    simulation.finish()
""")
        self.assertIn("belongs to the process that made it", self.output_of(child))
        self.assert_same_outcome(fmsim.load("parent"), fmsim.load("child"))

    def test_the_interpreter_exits_during_runs(self):
        child = self.start_script("""
import threading, time
def in_steps(simulation):
    while True:
        simulation.run_for("10us")
long, stepped = fmsim.Simulation(endless()), fmsim.Simulation(endless())
threading.Thread(target=long.finish, daemon=True).start()
threading.Thread(target=in_steps, args=[stepped], daemon=True).start()
wait_until(lambda: long.now and stepped.now)
class SlowExit:
    def __del__(self, sleep=time.sleep):
        sleep(0.2)
sys.slow_exit = SlowExit()
idle = fmsim.Simulation(endless(), out="idle")
""")
        self.output_of(child)


class Interruptions(Case):
    def test_other_threads_go_on_but_cannot_use_the_same_simulation(self):
        simulation = fmsim.Simulation(endless(), out="o")
        calls = calls_of(simulation)
        with ThreadPoolExecutor(1) as pool, simulation:
            running = pool.submit(simulation.run_until, "99h")
            wait_until(lambda: simulation.now > 0)
            for call in calls:
                self.assertRaisesRegex(RuntimeError, "in another call", call)
            simulation.close()
            self.assertRaisesRegex(RuntimeError, "closed", running.result)
        self.assertEqual(os.listdir(), [])

    def signal_once_it_moves(self, simulation, number):
        began = simulation.now
        thread = threading.Thread(target=lambda: (wait_until(lambda: simulation.now > began),
                                                  os.kill(os.getpid(), number)))
        thread.start()
        self.addCleanup(thread.join)

    def handle(self, number, handler):
        self.addCleanup(signal.signal, number, signal.signal(number, handler))

    def test_ctrl_c_leaves_it_usable(self):
        self.handle(signal.SIGINT, signal.default_int_handler)
        simulation = fmsim.Simulation(endless())
        for call in lambda: simulation.run_until("99h"), simulation.finish:
            self.signal_once_it_moves(simulation, signal.SIGINT)
            self.assertRaises(KeyboardInterrupt, call)
        end = f"{simulation.now + 0.01:.3f}s"
        simulation.run_until(end)
        self.assert_same_outcome(simulation.finish_now(), fmsim.run(endless(), set={"duration": end}))

    def test_a_signal_handler_cannot_enter_a_run_but_can_close_it(self):
        simulation = fmsim.Simulation(endless())
        calls = calls_of(simulation)

        def handler(*_):
            for call in calls:
                self.assertRaisesRegex(RuntimeError, "in another call", call)
            simulation.close()

        self.handle(signal.SIGUSR1, handler)
        self.signal_once_it_moves(simulation, signal.SIGUSR1)
        self.assertRaisesRegex(RuntimeError, "closed", simulation.finish)
        self.assertEqual(os.listdir(), [])


if __name__ == "__main__":
    unittest.main()
