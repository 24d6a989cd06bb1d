"""The whole scoreboard, with one total: also torch 1.13 to the newest, DeepSpeed, and pip's cures."""

from real.setups import CASES
from support.scoreboard import comparison_of

test_setup = comparison_of(list(CASES.values()))
