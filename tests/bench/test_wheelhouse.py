"""Judging a wheelhouse of 5,000 files, beside the least that pip can do."""

from support import paths
from support.bench import at_most, command, medians
from support.environments import activated
from support.wheels import crowd, wheel


def test_a_wheelhouse_of_5000_files(cluster, asset):
    house = paths.APPS / "wheels"
    crowd(house, 4999)
    wheel(house, "torch", "2.3.0+cu118")
    assert len(list(house.iterdir())) == 5000
    cluster.site(f'profiles = {{ pinned = {{ cuda = "11.8", modules = {{}}, wheelhouse = "{house}" }},\n'
                 'plain = { cuda = "11.8", modules = {} } }')
    cluster.env.update(activated(asset("small-packages")))

    def torch_env(*arguments):
        return command(paths.TORCH_ENV, *arguments, **cluster.as_user())

    def run(profile):
        return torch_env("run", "--env", profile, "--mode", "off", "true")

    taken = medians({
        "wheels": torch_env("wheels", "--env", "cu118", house),
        "wheels --json": torch_env("wheels", "--env", "cu118", "--json", house),
        "run, with the wheelhouse": run("pinned"),
        "run, without": run("plain"),
        "pip --version": command("pip", "--version", **cluster.as_user()),
    })
    taken["what the wheelhouse adds to a job"] = taken["run, with the wheelhouse"] - taken["run, without"]
    assert all([at_most(f"{name} / pip --version", taken[name] / taken["pip --version"], target)
                for name, target in [("wheels", 1), ("wheels --json", 1),
                                     ("what the wheelhouse adds to a job", 0.25)]])
