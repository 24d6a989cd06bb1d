"""module.*, profile.*, site.* and local.*: the site's side, with the real Lmod."""

from support.cases import Case, cases
from support.manual import check, printed
from support.nodes import Verdict

# Newer than the system's own, so that a gcc module is needed.
GLIBCXX = "3.4.99"


def judge(host, cuda="12.1.1", gcc="11.3.0", loaded="", named="", refusal=78):
    """The user has `loaded`, and asks for cu121, whose modules are `named` or else chosen by rule."""
    host.modules.cuda(cuda)
    host.modules.cuda("11.8.0")
    host.modules.gcc(gcc, glibcxx=GLIBCXX, family="compiler")
    host.modules.add("intel/2023", family="compiler")
    for name in ("nccl/2.18", "nccl/2.19"):
        host.modules.add(name)
    modules = named and f'modules = {{ "gcc/{gcc}", "cuda/{cuda}", "{named}" }}'
    host.site(f'glibcxx = "{GLIBCXX}", profiles = {{ cu121 = {{ {modules} }} }}')
    return Verdict(host.shell(f"{loaded and f'module load {loaded}'}\n"
                              "torch-env check --json --env=cu121"), refusal)


test_module = cases(
    judge,
    Case("error module.load-failed", {"named": "nccl/2.20"}, {"named": "nccl/2.19", "refusal": 70},
         shows="nccl/2.20"),
    Case("note module.nearest", {"cuda": "12.2.0"}, shows="cuda/12.2.0"),
    Case("note module.swapped", {"loaded": "cuda/11.8.0"}, {"loaded": "cuda/12.1.1"}, shows="cuda/11.8.0"),
    Case("note module.kept", {"loaded": "nccl/2.18"}, {"named": "nccl/2.19", "loaded": "nccl/2.19"},
         shows="nccl/2.18"),
    Case("note module.borrowed", {"loaded": "intel/2023"}, shows="intel/2023"),
    Case("note module.compiler", {"gcc": "14.1.0"}, shows="stops at gcc 12"),
)


def resolved(host, cann="8.0.RC1"):
    """`resolve` prints a verdict only when it fails, so a sound profile's is that of its modules."""
    host.modules.add(f"cann/{cann}")
    job = host.torch_env("resolve", "--json", "cann8.0.rc1")
    if job.code:
        return Verdict(job)
    assert (printed(job)["modules"], printed(job)["notes"]) == ([f"cann/{cann}"], [])
    return check(host, "--env=cann8.0.rc1", "--skip=device,driver,ascend", "true")


test_resolve = cases(
    resolved,
    Case("error profile.no-toolkit", {"cann": "7.0.0"}, shows="cann7.0"),
    Case("error profile.no-toolkit", {"cann": "9.0.0"}, shows="cann9.0"),
)


def with_site(host, words="check --json --env=cpu true", site="", refusal=78):
    host.site(site)
    return Verdict(host.torch_env(*words.split()), refusal)


OWN_CHECK = ('checks = { NAME = function(job) '
             'return job.command[1] == "false" and { summary = "not here", refuse = true } or nil end }')

test_site = cases(
    with_site,
    Case("error profile.unknown", {"words": "check --json --env=cpx true"}, fix="--torch-env=auto"),
    Case("error site.config", {"site": "mdoe = 'warn'"}, {"site": "mode = 'enforce'", "refusal": 70},
         shows="site.lua:2"),
    Case("error local.name", {"words": "check --json --env=cpu false"}, {"site": OWN_CHECK},
         shows="not here"),
)
