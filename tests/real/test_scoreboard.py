"""The verdict on each setup of torch 2.3 equals what really running it does."""

from real.setups import USUAL
from support.scoreboard import comparison_of

test_setup = comparison_of(USUAL)
