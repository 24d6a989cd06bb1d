// Without FUZZ_TARGET, lists the targets. With it, fuzzes that one, starting from its seeds.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <map>

#include "target.hpp"

namespace torch_env::fuzz {
namespace {

struct Entry {
    std::function<Strings()> seeds;
    std::function<void(const std::string&)> run;
};

std::map<std::string, Entry>& targets() {
    static std::map<std::string, Entry> all;
    return all;
}

const Entry* chosen = nullptr;

}  // namespace

Target::Target(const char* name, std::function<Strings()> seeds,
               std::function<void(const std::string&)> run) {
    targets()[name] = {std::move(seeds), std::move(run)};
}

const test::TempDir& scratch() {
    static const test::TempDir folder;
    return folder;
}

void require(bool holds) {
    if (!holds) {
        std::abort();
    }
}

}  // namespace torch_env::fuzz

extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
    using namespace torch_env;
    const char* name = std::getenv("FUZZ_TARGET");
    if (name == nullptr || !fuzz::targets().contains(name)) {
        for (const auto& target : fuzz::targets()) {
            std::puts(target.first.c_str());
        }
        std::exit(name == nullptr ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    fuzz::chosen = &fuzz::targets().at(name);
    static std::string corpus = fuzz::scratch().make_directory("corpus");
    int number = 0;
    for (const std::string& seed : fuzz::chosen->seeds()) {
        fuzz::scratch().write(fmt::format("corpus/{}", ++number), seed);
    }
    static std::vector<char*> with_corpus(*arguments, *arguments + *count);
    if (with_corpus.back()[0] == '-' || *count == 1) {  // else a finding is being replayed
        with_corpus.push_back(corpus.data());
    }
    *count = static_cast<int>(with_corpus.size());
    with_corpus.push_back(nullptr);
    *arguments = with_corpus.data();
    return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    torch_env::fuzz::chosen->run(std::string(reinterpret_cast<const char*>(data), size));
    return 0;
}
