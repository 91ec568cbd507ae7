import dataclasses

from evopolicygym.run import RunConfig, simple_config


def test_defaults_follow_the_budget_and_given_limits_stay():
    larger = dataclasses.replace(simple_config(), episode_budget=512)
    assert (larger.episode_pool_size, larger.max_submissions) == (512, 512)
    given = dataclasses.replace(RunConfig(episode_budget=8, episode_pool_size=8), episode_budget=512)
    assert (given.episode_pool_size, given.max_submissions) == (8, 512)
