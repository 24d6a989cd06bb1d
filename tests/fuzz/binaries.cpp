// The parsers of binary files.
#include "core/files.hpp"
#include "loader/elf_file.hpp"
#include "loader/library_cache.hpp"
#include "loader/symbol_table.hpp"
#include "support/elf_builder.hpp"
#include "target.hpp"

namespace torch_env::fuzz {
namespace {

Strings tiny_libraries() {
    Strings seeds;
    for (const char* hash : {"gnu", "sysv"}) {
        const test::ElfSpec spec{
            .needs = {"libother.so.1"},
            .defines = {"one@@V_2", "data_two@V_1"},
            .uses = {"three@W_1@libother.so.1", "weak_four"},
            .runpath = "$ORIGIN/../lib",
            .linker_options = {fmt::format("--hash-style={}", hash), "-z", "noseparate-code"}};
        seeds.push_back(read_file(test::elf_builder().build(scratch() / hash, spec)).value());
    }
    return seeds;
}

const Target elf("elf", tiny_libraries, [](const std::string& input) {
    static const int machine = loader::Host::local().machine;
    const loader::ElfFile file = loader::read_elf(scratch().write("input.so", input), machine);
    require(file.usable() || !file.problem.empty());
    file.highest_version("V");
    file.highest_version_needed("W");
    if (file.symbols) {
        for (const loader::SymbolReference& reference : file.symbols->references()) {
            file.symbols->defines(reference);
        }
        file.symbols->defines(loader::SymbolReference::named("one", "V_2"));
        file.symbols->uses();
    }
});

const Target cache(
    "ld.so.cache", [] { return Strings{read_file("/etc/ld.so.cache").value_or("")}; },
    [](const std::string& input) {
        static loader::Host host = loader::Host::local();
        host.cache_file = scratch().write("cache", input);
        const loader::LibraryCache parsed(host);
        parsed.paths_of("libc.so.6");
        parsed.names_starting_with("libz");
    });

}  // namespace
}  // namespace torch_env::fuzz
