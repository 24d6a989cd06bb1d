// What the random graphs cannot show: damaged files, and hosts other than this one.
#include <sys/stat.h>

#include <random>

#include "core/files.hpp"
#include "loader/constants.hpp"
#include "loader/process.hpp"
#include "support/catch.hpp"
#include "support/elf_builder.hpp"

namespace torch_env::loader {
namespace {

using Kind = LoadFailure::Kind;

struct Machine {
    test::TempDir root;
    Host host = Host::local();
    Environment environment;

    std::string build(const std::string& name, const test::ElfSpec& spec = {}) const {
        return test::elf_builder().build(root / name, spec);
    }
    std::optional<Kind> opening(const std::string& name) const {
        System system(host);
        Process process(system, environment, root.path());
        REQUIRE_FALSE(process.start("/bin/true"));
        const auto failure = process.open(name);
        return failure ? std::optional(failure->kind) : std::nullopt;
    }
    std::string sample() const {
        const test::ElfSpec spec{.needs = {"libm.so.6"},
                                 .defines = {"f@@V1"},
                                 .uses = {"weak_g"},
                                 .runpath = "$ORIGIN",
                                 .constants = {"sm_90"}};
        return read_file(build("libsample.so", spec)).value();
    }
};

TEST_CASE("What stands in a library's place is named", "[loader][native]") {
    const Machine machine;
    const test::TempDir& root = machine.root;
    const auto problem = [&](const std::string& path) {
        return read_elf(path, machine.host.machine).problem;
    };
    REQUIRE(mkfifo((root / "fifo").c_str(), 0600) == 0);

    CHECK(problem(root.write("empty", "")) == "is empty");
    CHECK(problem(root.write("pointer", "version https://git-lfs.github.com/spec/v1\n")) ==
          "is not an ELF file");
    CHECK(problem(root.write("short", machine.sample().substr(0, 700))) == "is cut short, at 700 bytes");
    CHECK(problem(root.make_directory("folder")) == "is a folder");
    CHECK(problem(root / "fifo") == "is not a regular file");
    CHECK(problem(root.link("loop", "loop")) == "is a loop of links");
    CHECK(contains(problem(root.link("dangling", "nowhere")), "link to nothing"));
    CHECK(constants_starting_with(root / "fifo", "sm_").empty());
    CHECK(machine.opening("/bin/ls") == Kind::broken);
}

TEST_CASE("A library cut at any length is broken until all its segments are there", "[loader][native]") {
    const Machine machine;
    const std::string whole = machine.sample();
    const Segment last = read_elf(machine.root / "libsample.so", machine.host.machine).segments.back();
    for (std::size_t size = 0; size < whole.size(); size += 61) {
        INFO(size << " bytes");
        const ElfFile file =
            read_elf(machine.root.write("cut.so", whole.substr(0, size)), machine.host.machine);
        REQUIRE(file.usable() == (size >= last.offset + last.file_size));
    }
}

TEST_CASE("Damaged headers and tables give a verdict, never a crash or a hang", "[loader][native]") {
    const Machine machine;
    const std::string whole = machine.sample();
    const Segment data = read_elf(machine.root / "libsample.so", machine.host.machine).segments.back();
    std::mt19937 random(1);
    int loaded = 0;
    constexpr int rounds = 1000;
    for (int round = 0; round < rounds; ++round) {
        std::string bytes = whole;
        for (int count = 0; count < 6; ++count) {
            // The headers and tables come first, and the dynamic section is in the last segment.
            const std::size_t at = count % 3 == 0 ? data.offset + random() % data.file_size : random() % 1024;
            bytes.at(at) = static_cast<char>(count % 2 == 0 ? random() : 0xff);
        }
        const std::string path = machine.root.write("damaged.so", bytes);
        loaded += machine.opening(path) ? 0 : 1;
        constants_starting_with(path, "sm_");
    }
    CHECK(loaded > 10);
    CHECK(loaded < rounds - 10);
}

TEST_CASE("An executable stack is refused from glibc 2.41, unless a tunable allows it", "[loader][native]") {
    Machine machine;
    const std::string library = machine.build("libold.so", {.linker_options = {"-zexecstack"}});
    machine.host.glibc = Version{{2, 40}};
    CHECK_FALSE(machine.opening(library));
    machine.host.glibc = Version{{2, 41}};
    CHECK(machine.opening(library) == Kind::executable_stack);
    CHECK_FALSE(machine.opening(machine.build("libnew.so", {.linker_options = {"-znoexecstack"}})));
    machine.environment.set("GLIBC_TUNABLES", "glibc.rtld.execstack=2");
    CHECK_FALSE(machine.opening(library));
}

TEST_CASE("A library must fit the address space", "[loader][native]") {
    Machine machine;
    const std::string library = machine.build("libsome.so");
    System system;
    Process process(system, {}, "");
    REQUIRE_FALSE(process.start("/bin/true"));
    machine.host.address_limit = process.mapped_bytes();
    CHECK(machine.opening(library) == Kind::address_space);
    machine.host.address_limit = process.mapped_bytes() * 2;
    CHECK_FALSE(machine.opening(library));
}

TEST_CASE("A damaged ld.so.cache leaves the system's folders", "[loader][native]") {
    Machine machine;
    const std::string cache = read_file(machine.host.cache_file).value();
    const auto rule_with = [&machine](const std::string& bytes) {
        machine.host.cache_file = machine.root.write("cache", bytes);
        System system(machine.host);
        return find_library(system, {}, "libm.so.6").value().place.rule;
    };
    CHECK(rule_with(cache) == Rule::cache);
    for (const std::string& bytes : {std::string(), std::string("text"), cache.substr(0, 100)}) {
        CHECK(rule_with(bytes) == Rule::default_folder);
    }
}

}  // namespace
}  // namespace torch_env::loader
