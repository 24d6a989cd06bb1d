"""Prints the scoreboards' totals after a run that had any of their cases."""

from support.scoreboard import tally
from support.tree_board import score


def pytest_terminal_summary(terminalreporter):
    for title, lines in (("scoreboard", tally.lines() if tally.broken or tally.healthy else []),
                         ("module trees", score.lines())):
        if lines:
            terminalreporter.section(title)
        for line in lines:
            terminalreporter.write_line(line)
