"""Our Lua, and the one file that embeds it, suit the oldest and the newest release too."""

import pytest

from support import paths
from support.assets.other_luas import RELEASES
from support.files import call, output


@pytest.mark.parametrize("release", RELEASES)
def test_all_of_it_compiles(asset, release):
    lua = asset("other-luas") / release
    assert f"Lua {release}" in output(lua / "bin/luac", "-v")
    for file in [*paths.CHECKOUT.glob("lua/**/*.lua"), paths.CHECKOUT / "etc/site.lua"]:
        call(lua / "bin/luac", "-p", file)
    call("g++", "-std=c++20", "-fsyntax-only", "-I", lua / "include", "-I", paths.CHECKOUT,
         "-I", paths.CHECKOUT / "prolog", paths.CHECKOUT / "prolog/core/lua.cpp")
