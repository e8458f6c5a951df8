"""The example environment."""

import sys
import unittest
import warnings

from support import EXAMPLES, Case, needs


class Environment(Case):
    def setUp(self):
        super().setUp()
        self.gymnasium = needs("gymnasium")
        sys.path.append(str(EXAMPLES))
        self.example = needs("congestion_env")

    def test_it_passes_the_checker_without_a_warning(self):
        from gymnasium.utils.env_checker import check_env
        warnings.simplefilter("error", UserWarning)
        check_env(self.gymnasium.make("fmsim/Congestion-v0").unwrapped)

    def episode(self, env, seed):
        env.reset(seed=seed)
        env.action_space.seed(0)
        steps = [env.step(env.action_space.sample()) for _ in range(self.example.STEPS)]
        self.assertEqual([truncated for *_, truncated, _ in steps], [False] * (len(steps) - 1) + [True])
        self.assertTrue(all(observation in env.observation_space for observation, *_ in steps))
        return [(list(observation), *rest) for observation, *rest in steps]

    def test_the_seed_decides_a_whole_episode(self):
        with self.example.CongestionEnv() as env:
            first, other, again = (self.episode(env, seed) for seed in (1, 2, 1))
        self.assertEqual(first, again)
        self.assertNotEqual(first, other)

    def test_a_policy_that_heeds_the_delay_earns_more(self):
        policies = self.example.keep_queue_short, self.example.always_grow
        self.assertGreater(*[self.example.mean_reward(policy, episodes=3) for policy in policies])


if __name__ == "__main__":
    unittest.main()
