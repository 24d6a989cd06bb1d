"""Prints the scoreboard's totals after a run that had any of its cases."""

from support.scoreboard import tally


def pytest_terminal_summary(terminalreporter):
    if tally.broken or tally.healthy:
        terminalreporter.section("scoreboard")
        for line in tally.lines():
            terminalreporter.write_line(line)
