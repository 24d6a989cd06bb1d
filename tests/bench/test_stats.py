"""`torch-env stats` on a million lines, each of another job, beside a plain pass over the same file."""

from support import bench, paths
from support.logs import log_line


def test_a_million_lines(tmp_path):
    logs = {count: tmp_path / f"{count}.log" for count in (100_000, 1_000_000)}
    kinds = [log_line("step", 123, submission="a1", **fields).replace('"123"', '"%d"')
             for fields in [{"errors": ["script.import"]}, {"warnings": ["library.mixed"]}, *[{}] * 8]]
    for count, log in logs.items():
        with log.open("w") as file:
            file.writelines(kinds[number % 10] % number for number in range(count))
    stats = (paths.TORCH_ENV, "stats")
    taken = bench.medians(
        {
            "a tenth": bench.command(*stats, logs[100_000]),
            "a million": bench.command(*stats, logs[1_000_000]),
            "grep": bench.command("grep", "-c", "would_refuse.:true", logs[1_000_000])
        }, rounds=3)
    print(f"  {taken['a million'] / taken['grep']:8.2f}  times grep")
    assert all([bench.at_most("seconds", taken["a million"], 5),
                bench.at_most("MB", bench.peak_megabytes(*stats, logs[1_000_000]), 200)])
