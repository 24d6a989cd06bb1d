// A made-up vendor, declared as a folder of devices/ would be. Nothing else names it.
#include <nlohmann/json.hpp>

#include "container/entry.hpp"
#include "devices/hooks.hpp"
#include "job/cpu_step.hpp"
#include "job/provided.hpp"
#include "node/vendor.hpp"
#include "profile/site.hpp"
#include "support/catch.hpp"
#include "support/elf_builder.hpp"
#include "torch/fit.hpp"
#include "wheels/name.hpp"

namespace torch_env::test::new_vendor {
namespace {

constexpr Stack acme("acme");

const Toolkit toolkit({
    .stack = acme,
    .title = "Acme SDK",
    .has_one_index = true,
    .modules = "acme-sdk",
    .runtime_library = "libacme.so",
    .release_files = "RELEASE",
    .release_key = "release:",
    .version_key = "acme",
});

constexpr devices::TaskHooks hooks{.judge = [](auto&, auto&) { return Result<Findings>(); }};

const node::Vendor vendor({
    .stack = acme,
    .name = "acme",
    .noun = "Acme card",
    .variables = "ACME_DEVICES",
    .is_accelerator = [](const node::PciDevice&) { return false; },
    .read_inventory = [](const node::Source&, node::Inventory&) {},
    .filters = [](const Environment&) { return Strings{"ACME_DEVICES"}; },
    .select = [](const std::string& value,
                 const node::Devices& cards) { return node::select_gpus(value, cards, node::Dialect::rocm); },
    .hooks = &hooks,
});

TEST_CASE("a new vendor has profiles, by name and in site.lua", "[vendor]") {
    const TempDir folder;
    Lua lua;
    REQUIRE(profile::load_site(lua, folder.write("site.lua", R"(return {
        profiles = { ours = { acme = "3.1" } },
        data = { module_names = { stems = { acme = { "cards" } } } },
    })")));
    CHECK(profile::find_profile(lua, "acme", "").value().platform == Platform{acme, ""});
    CHECK(profile::find_profile(lua, "acme2025.0", "").value().platform == Platform{acme, "2025.0"});
    CHECK(profile::find_profile(lua, "ours", "").value().platform == Platform{acme, "3.1"});
    CHECK_FALSE(profile::find_profile(lua, "acme3", ""));

    const Json modules = Json::array({"acme-sdk/4.2.1", "cards/4.0"});
    const Json listed = lua.call("torch_env.profiles", "list", Json::array({modules, ""})).value();
    Strings names;
    for (const Json& offer : listed) {
        names.push_back(offer.at("name"));
    }
    CHECK(names == Strings{"ours", "acme4.0", "acme4.2", "cpu"});
}

TEST_CASE("a new vendor's runtime is found, with its release", "[vendor][native]") {
    const TempDir root;
    const std::string library = elf_builder().build(root / "lib/libacme.so.4", {});
    root.write("RELEASE", "name: Acme\nrelease: 4.2.1\n");
    loader::System system;
    const Json provided =
        provided_runtimes(system, Environment::from_entries({"LD_LIBRARY_PATH=" + root / "lib"}));
    CHECK(provided.at("acme") == Json{{"path", library}, {"release", "4.2.1"}});
}

TEST_CASE("a new vendor's torch is held against the profile", "[vendor]") {
    const TempDir folder;
    folder.write("version.py", "__version__ = '2.6.0+acme'\ncuda = None\nacme = '4.2.1'\n");
    const torch::Build build = torch::read_build(folder.path()).value();
    CHECK(build.platform == Platform{acme, "4.2"});
    CHECK(build.platform.wheel_label() == "acme");
    CHECK(wheels::read_name("torch-2.6.0+acme-cp311-cp311-linux_x86_64.whl").value().platform() ==
          Platform{acme, ""});

    CHECK_FALSE(torch::check_fit(build, {acme, ""}));
    CHECK(torch::check_fit(build, {Stack::cuda, "12.1"}).value().summary ==
          "PyTorch 2.6.0+acme is built for Acme SDK 4.2, and the profile is for CUDA 12.1");
    CHECK(torch::check_fit({.version = "2.6.0+cpu"}, {acme, ""}).value().id == "torch.cpu-only");
}

TEST_CASE("a new vendor's choice of devices enters a container, and is not taken to another node",
          "[vendor]") {
    Environment environment = Environment::from_entries({"ACME_DEVICES=1"});
    CHECK(container::entering({}, {}, environment).environment.get("APPTAINERENV_ACME_DEVICES") == "1");
    forget_device_choice(environment);
    CHECK_FALSE(environment.has("ACME_DEVICES"));
}

}  // namespace
}  // namespace torch_env::test::new_vendor
