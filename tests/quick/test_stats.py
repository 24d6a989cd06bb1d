"""`torch-env stats` on logs as loggers write them. tests/cluster has it with slurmdbd."""

import gzip
import json

from support.logs import log_line


def stats(host, text):
    return json.loads(host.torch_env("stats", "--json", input=text).stdout)


def test_each_job_counts_once(host):
    mixed = {"submission": "a1", "warnings": ["library.mixed"]}
    array = [log_line(stage, job, **mixed) for job in (1, 2, 3) for stage in ("batch", "step")]
    told = stats(
        host, "".join([
            *array,
            log_line("submission", None, "warn", submission="a1", errors=["script.import"]),
            log_line("submission", None, "fail", submission="b2", errors=["python.no-torch"], test_only=True),
            log_line("submission", None, "fail", submission="c3", errors=["python.no-torch"]),
            log_line("submission", None, submission="d4"),
            log_line("step", 4, submission="d4"),
            log_line("step", 5, "fail", errors=["device.lost"]),
            log_line("step", 5, "fail", errors=["device.lost"])
        ]))
    assert told["jobs"] == {
        "seen": 6,
        "refused": 2,
        "refused_before_queue": 1,
        "would_refuse": 3,
        "warned": 0
    }
    assert {cause: sorted(counts.items()) for cause, counts in told["causes"].items()} == {
        cause: [("refused", refused), ("warned", warned), ("would_refuse", would)]
        for cause, refused, would, warned in (("script.import", 0, 3, 0), ("library.mixed", 0, 0, 3),
                                              ("python.no-torch", 1, 0, 0), ("device.lost", 1, 0, 0))}
    assert told["outcomes"] is None and "sacct" in told["no_accounting"]


def test_a_job_that_was_moved_was_not_refused(host):
    refusals = "".join(log_line("batch", job, "fail", errors=["device.lost"]) for job in (1, 2))
    told = stats(host, log_line("batch", 1) + refusals)
    assert told["causes"] == {"device.lost": {"refused": 1, "would_refuse": 0, "warned": 1}}


def test_cut_and_foreign_lines_are_left_out(host):
    line = log_line("step", 1, "fail", errors=["device.lost"])
    released = (
        '{"errors":[],"job":"2","mode":"warn","node":"n","not_checked":[],"partition":"gpu","profile":"cpu",'
        '"schema":1,"stage":"step","uid":1000,"verdict":"pass","warnings":[],"would_refuse":false}')
    text = (f"\ufeffJan  1 gpu01 torch-env[5]: {line.strip()}\r\n{line[:90]}\n{line[:90]}{line}"
            f'sshd[1]: {{"stage": "a password"}}\n\n{"x" * 3_000_000}\n{released}')
    told = stats(host, text)
    assert (told["jobs"]["seen"], told["lines"]["read"], told["lines"]["cut"]) == (2, 2, 2), told
    shown = host.torch_env("stats", host.write("log", text)).stdout
    assert "jobs seen 2, refused 1" in shown and "2 were cut short" in shown, shown
    assert "password" not in shown + json.dumps(told)


def test_a_file_that_cannot_be_read_is_named(host):
    (host.work / "log.gz").write_bytes(gzip.compress(b"text"))
    for name, said in (("absent", "absent: No such file"), ("log.gz", "zcat")):
        job = host.torch_env("stats", host.write("log", log_line("step", 1)), name)
        assert job.code == 64 and said in job.stderr and "jobs seen 1," in job.stdout, job
