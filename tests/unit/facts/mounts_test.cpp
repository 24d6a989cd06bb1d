#include "facts/mounts.hpp"

#include "support/catch.hpp"
#include "support/temp_dir.hpp"

namespace torch_env::facts {
namespace {

TEST_CASE("an automounted folder is shared only if its map gives every machine the same export") {
    const test::TempDir folder;
    const Mounts mounts = parse_mounts(
        fmt::format("{} /sw autofs rw 0 0\nnas:/export/x86_64 /sw/apps nfs rw 0 0\n", folder / "auto.sw"));
    const auto is_shared = [&](const std::string& on_node, const std::string& here, int mode = 0644) {
        folder.write("auto.sw", on_node, mode);
        const Mounts there = network_mounts(mounts);
        folder.write("auto.sw", here, mode);
        return Sharing(mounts, there, {}).has("/sw/apps/python");
    };
    const std::string fixed = "apps nas:/export/x86_64\n";
    CHECK(is_shared(fixed, "# $Id$\n" + fixed));
    CHECK(!is_shared("apps nas:/export/aarch64\n", fixed));
    for (const char* map : {"apps nas:/export/$ARCH\n", "+auto.sw\n", "apps -fstype=bind :/local\n"}) {
        CHECK(!is_shared(map, map));
    }
    CHECK(!is_shared(fixed, fixed, 0755));

    // As the first releases stored it.
    const Mounts without_map{{"/sw", "autofs", ""}};
    CHECK(!Sharing(mounts, without_map, {}).has("/sw/apps/python"));
    CHECK(Sharing(mounts, without_map, {"/sw"}).has("/sw/apps/python"));
    CHECK(Sharing(mounts, {{"/sw/apps", "nfs", "/export/x86_64"}}, {}).has("/sw/apps/python"));
    CHECK(!Sharing(mounts, {{"/sw", "nfs", "/export/other"}}, {}).has("/sw/data"));
}

}  // namespace
}  // namespace torch_env::facts
