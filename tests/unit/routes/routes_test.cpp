#include "container/invocation.hpp"
#include "support/catch.hpp"
#include "toolchain/architectures.hpp"
#include "wheels/fit.hpp"
#include "wheels/requirement.hpp"

using namespace torch_env;

TEST_CASE("a wheel's label states its build, or nothing", "[wheels]") {
    const auto build_of = [](const std::string& version) {
        const auto platform =
            wheels::read_name("torch-" + version + "-cp310-cp310-linux_aarch64.whl")->platform();
        return platform ? platform->profile_name() : "";
    };
    CHECK(build_of("2.3.0+cu121") == "cu121");
    CHECK(build_of("1.7.1+cu92") == "cu92");
    CHECK(build_of("2.3.0+cuda12.1") == "cu121");
    CHECK(build_of("2.1.0+cu121.with.pypi.cudnn") == "cu121");
    CHECK(build_of("2.3.0+site.CU118-1") == "cu118");
    CHECK(build_of("2.6.0+rocm6.2.4") == "rocm6.2.4");
    CHECK(build_of("2.3.0+cpu.cxx11.abi") == "cpu");
    CHECK(build_of("2.3.0+custom").empty());
    CHECK(build_of("2.3.0a0+git97ff6cf").empty());
    CHECK(build_of("2.3.0").empty());
}

TEST_CASE("tags are matched as pip matches them", "[wheels]") {
    wheels::Wanted wanted{.python = {{3, 13}}, .machine = "aarch64", .glibc = {{2, 17}}};
    const auto fits = [&wanted](const std::string& tags) {
        return wheels::tags_misfit(wheels::read_name("x-1-" + tags + ".whl").value(), wanted).empty();
    };
    for (const char* tags :
         {"py3-none-any", "py2.py3-none-any", "py38-none-any", "cp39-abi3-linux_aarch64",
          "cp313-none-linux_aarch64", "cp313-cp313-manylinux_2_28_aarch64.manylinux2014_aarch64"}) {
        INFO(tags);
        CHECK(fits(tags));
    }
    for (const char* tags :
         {"py2-none-any", "py314-none-any", "cp31-cp31-linux_aarch64", "cp314-abi3-linux_aarch64",
          "cp313-cp313t-linux_aarch64", "pp313-pypy313_pp73-linux_aarch64", "py3-none-.",
          "cp313-cp313-musllinux_1_1_aarch64", "cp313-cp313-manylinux_2_28_aarch64"}) {
        INFO(tags);
        CHECK_FALSE(fits(tags));
    }
    wanted.free_threaded = true;
    CHECK(fits("cp313-cp313t-linux_aarch64"));
    CHECK_FALSE(fits("cp39-abi3-linux_aarch64"));
}

TEST_CASE("a requirement admits the releases of torch that pip admits", "[wheels]") {
    const auto [requirement, admitted] = GENERATE(table<std::string, std::string>({
        {"torch (>=2.14.0)", "2.14.0 2.14.1 2.15.0a0 2.15.0"},
        {"torch<2.15,>2.13.1", "2.14.0 2.14.1"},
        {"Torch <= 2.14", "2.13.1 2.14.0"},
        {"torch (==2.14)", "2.14.0"},
        {"torch==2.14.*,!=2.14.0", "2.14.1"},
        {"torch~=2.14.0", "2.14.0 2.14.1"},
        {"torch==2.14.0+cu126", ""},
        {"torchvision==1", "2.13.1 2.14.0 2.14.1 2.15.0a0 2.15.0"},
        {"torch<2; extra == 'old'", "2.13.1 2.14.0 2.14.1 2.15.0a0 2.15.0"},
    }));
    const std::string required =
        wheels::required_torch(fmt::format("Name: x\nRequires-Dist: {}\n", requirement));
    Strings releases = split("2.13.1 2.14.0 2.14.1 2.15.0a0 2.15.0", ' ');
    std::erase_if(releases, [&required](const std::string& release) {
        return !wheels::satisfies(
            wheels::read_name(fmt::format("torch-{}+cu130-py3-none-any.whl", release)).value(), required);
    });
    CAPTURE(requirement);
    CHECK(join(releases, " ") == admitted);
}

TEST_CASE("the image is found among a runtime's options, or not guessed", "[container]") {
    const auto image_of = [](const char* line) {
        return container::read_invocation(split(line, ' '))
            .value_or(container::Invocation{.image = "none"})
            .image;
    };
    CHECK(image_of("exec a.sif python") == "a.sif");
    CHECK(image_of("-q -c my.conf run --bind /x --env=A=1 -eB /y -B/z --nv a.sif") == "a.sif");
    CHECK(image_of("exec --newer-than-us value a.sif").empty());
    CHECK(image_of("exec --bind").empty());
    CHECK(image_of("pull a.sif docker://x") == "none");
    CHECK(image_of("--version") == "none");
    CHECK(container::Invocation{.image = "./pytorch:24.02.sif"}.names_a_file());
    CHECK_FALSE(container::Invocation{.image = "docker://nvcr.io/nvidia/pytorch"}.names_a_file());
}

TEST_CASE("each GPU gets an architecture that can be compiled for", "[toolchain]") {
    const auto list =
        toolchain::architecture_list({"sm_120", "sm_90", "sm_87", "sm_37", "sm_37"}, {50, 86, 90, 100});
    CHECK(list.value == "8.6+PTX;9.0;10.0+PTX");
    CHECK(list.left_out == Strings{"sm_37"});
    CHECK(toolchain::architecture_list({"sm_100", "sm_80"}, {}).value == "8.0;10.0");
}
