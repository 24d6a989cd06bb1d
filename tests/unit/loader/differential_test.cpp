// The model against the machine's real ld.so, on seeded random library graphs: same files in the same order,
// same verdict, same culprit.
#include <map>
#include <random>

#include "core/files.hpp"
#include "core/process.hpp"
#include "loader/process.hpp"
#include "support/catch.hpp"
#include "support/elf_builder.hpp"

namespace torch_env::loader {
namespace {

using test::ElfSpec;
using Kind = LoadFailure::Kind;

constexpr unsigned library_count = 6;

// Each argument is a mode (g: global, l: lazy, -: neither) and a name.
constexpr const char* opener = R"c(
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <unistd.h>
static int show(struct dl_phdr_info *info, size_t size, void *data) { return puts(info->dlpi_name) < 0; }
int main(int count, char **words) {
    for (int i = 1; i < count; ++i) {
        int mode = (words[i][0] == 'l' ? RTLD_LAZY : RTLD_NOW) | (words[i][0] == 'g' ? RTLD_GLOBAL : 0);
        printf("=%s\n", dlopen(words[i] + 1, mode) ? "" : dlerror());
    }
    dl_iterate_phdr(show, 0);
    fflush(stdout);
    _exit(0);
})c";

class Graph {
  public:
    explicit Graph(unsigned seed) : random_(seed) {
        for (unsigned library = 0; library < library_count; ++library) {
            for (unsigned copies = pick<unsigned>({1, 1, 2, 2, 3}); copies > 0; --copies) {
                add_copy(library);
            }
        }
        // Few kinds of program, since each takes the compiler to link.
        ElfSpec spec{.defines = {"from_program"}, .program_source = opener};
        spec.needs = pick<Strings>({{}, {}, {name_of(4)}, {name_of(5), name_of(3)}});
        (chance(60) ? spec.rpath : spec.runpath) =
            pick<std::string>({"", "$ORIGIN/../a", "$ORIGIN/../b:$ORIGIN/../c"});
        program = test::elf_builder().build(root / "bin/program", spec);
        program = chance(20) ? root.link("elsewhere/deep/program", program) : program;

        if (chance(75)) {
            environment.set("LD_LIBRARY_PATH",
                            search_path({root.path(), root.path(), "."}, chance(10) ? ";" : ":"));
        }
        if (chance(15)) {
            environment.set("LD_PRELOAD",
                            fmt::format("{}{}{}", any_library(), pick<std::string>({"", " ", ":absent.so "}),
                                        chance(30) ? name_of(5) : ""));
        }
        if (chance(5)) {
            environment.set("LD_BIND_NOW", "1");
        }
        for (int count = 0; count < 3; ++count) {
            opens.push_back(pick<std::string>({"-", "-", "g", "l"}) + any_library());
        }
    }

    test::TempDir root;
    std::string program;
    Environment environment;
    Strings opens;

  private:
    // Not the standard distributions: their results differ between C++ libraries.
    bool chance(unsigned percent) { return random_() % 100 < percent; }
    template <class T>
    T pick(const std::vector<T>& choices) {
        return choices[random_() % choices.size()];
    }

    static std::string name_of(unsigned library) { return fmt::format("libn{}.so.1", library); }
    std::string any_folder() { return pick<std::string>({"a", "b", "c", "a", "b", "c", "d é"}); }
    std::string any_library() { return chance(50) ? name_of(random_() % library_count) : pick(paths_); }

    std::string search_path(const Strings& bases, const std::string& separator) {
        Strings folders;
        for (unsigned count = 1 + random_() % 5; count > 0; --count) {
            const std::string base = pick(bases);
            folders.push_back(
                fmt::format("{}/{}{}", base, any_folder(),
                            chance(10) ? pick<std::string>({"/", "/$LIB", "/$PLATFORM", "/none"}) : ""));
        }
        return join(folders, separator) + (chance(5) ? separator : "");
    }

    ElfSpec any_spec(unsigned library) {
        const std::string id = std::to_string(library);
        ElfSpec spec{.soname = chance(5) ? "-" : name_of(chance(4) ? random_() % library_count : library)};
        // Every file has versions: without any, some releases of ld.so die of an assertion.
        spec.defines = {fmt::format("old{}@@V1", id), "data" + id};
        const Strings rest = pick<Strings>({{"new" + id + "@@V2", "plain" + id},
                                            {"new" + id + "@@V2", "plain" + id + "@@V2"},
                                            {"new" + id + "@@V2", "plain" + id},
                                            {"new" + id + "@V2", "plain" + id + "@V2"},
                                            {"new" + id + "@@V1", "plain" + id + "@V1"},
                                            {"other@@V2"},
                                            {"new" + id, "other@@V2", "plain" + id}});
        spec.defines.insert(spec.defines.end(), rest.begin(), rest.end());
        for (unsigned other = 0; other < library_count; ++other) {
            if (name_of(other) != spec.soname && other != library && chance(other > library ? 35 : 3)) {
                spec.needs.push_back(name_of(other));
                const std::string versioned = "@" + name_of(other);
                spec.uses.push_back(pick<std::string>(
                    {fmt::format("old{}@V1{}", other, versioned), fmt::format("new{}@V2{}", other, versioned),
                     fmt::format("plain{}", other), fmt::format("data{}", other)}));
            } else if (other != library && chance(3)) {
                spec.uses.push_back(fmt::format("{}{}", pick<std::string>({"plain", "data", "weak"}), other));
            }
        }
        if (chance(15)) {
            spec.uses.emplace_back("from_program");
        }
        if (chance(75)) {
            (chance(55) ? spec.rpath : spec.runpath) =
                search_path({"$ORIGIN/..", "${ORIGIN}/..", root.path()}, ":");
        }
        spec.linker_options = {
            pick<std::string>({"--hash-style=gnu", "--hash-style=gnu", "--hash-style=sysv"}),
            chance(20) ? "-znow" : "-zlazy"};
        return spec;
    }

    void add_copy(unsigned library) {
        static const Host host = Host::local();
        const std::string subfolder =
            chance(12) ? pick<std::string>({"glibc-hwcaps/x86-64-v2/", "glibc-hwcaps/x86-64-v4/", "tls/",
                                            host.platform_token + "/", host.lib_token + "/"})
                       : "";
        const std::string folder = any_folder();
        const std::string relative = fmt::format("{}/{}{}", folder, subfolder, name_of(library));
        if (contains(paths_, root / relative)) {
            return;
        }
        paths_.push_back(root / relative);
        const unsigned kind = random_() % 100;
        if (kind < 3) {
            root.link(relative, pick<std::string>({name_of(library), "nowhere", root / "a"}));
        } else if (kind < 5) {
            root.write(relative, pick<std::string>({"", "INPUT(-lsomething)", std::string(200, 'x')}));
        } else if (kind < 12) {
            root.link(relative, paths_[random_() % paths_.size()]);
        } else {
            test::elf_builder().build(root / relative, any_spec(library));
        }
        if (kind >= 94) {
            std::string bytes = *read_file(root / relative);
            // Another word size, or another machine.
            bytes[kind % 2 == 0 ? 4 : 18] = 1;
            root.write(relative, bytes);
        }
    }

    std::mt19937 random_;
    Strings paths_;
};

bool same_failure(const LoadFailure& predicted, const std::string& error) {
    switch (predicted.kind) {
        case Kind::missing:
            return contains(error, file_name(predicted.name) + ": ") &&
                   (contains(error, "cannot open shared") || contains(error, "wrong ELF class"));
        case Kind::version:
            return contains(error, fmt::format("{}: version `{}' not found",
                                               file_name(predicted.library->path), predicted.version));
        case Kind::symbol:
            // Which of several undefined symbols it names depends on the order of the relocations.
            return contains(error, "undefined symbol");
        default:
            return contains(error, file_name(predicted.name) + ": ") &&
                   !contains(error, "cannot open shared");
    }
}

std::string without_ignored_preloads(const std::string& errors) {
    Strings lines = split(errors, '\n');
    std::erase_if(lines, [](const std::string& line) { return line.ends_with("ignored."); });
    return join(lines, "\n");
}

class Comparison {
  public:
    void compare(const Graph& graph) {
        Strings command = graph.opens;
        command.insert(command.begin(), graph.program);
        const auto real = run_process({command, graph.environment, graph.root.path()},
                                      Deadline::in(std::chrono::minutes(1)));
        REQUIRE(real);
        INFO(join(graph.environment.entries(), " ") << ' ' << join(command, " ") << '\n'
                                                    << real->output << real->errors);

        System system;
        Process process(system, graph.environment, graph.root.path());
        const auto failure = process.start(graph.program);
        compare_verdicts(failure, real->succeeded() ? "" : without_ignored_preloads(real->errors));
        if (failure) {
            return;
        }
        const Strings lines = split(real->output, '\n');
        for (std::size_t i = 0; i < graph.opens.size(); ++i) {
            const std::string& open = graph.opens[i];
            compare_verdicts(process.open(open.substr(1), {.global = open[0] == 'g', .lazy = open[0] == 'l'}),
                             lines.at(i).substr(1));
        }

        // ld.so moves its own entry about, and the kernel's is not a file.
        const auto place_of = [&](const std::string& path) {
            return join_path(system.real(parent_path(join_path(graph.root.path(), path))), file_name(path));
        };
        Strings loaded;
        for (auto line = lines.begin() + static_cast<long>(graph.opens.size()); line != lines.end(); ++line) {
            if (*line != system.host().loader_path && !line->starts_with("linux-")) {
                loaded.push_back(place_of(*line));
            }
        }
        Strings predicted;
        for (auto object = process.objects().begin() + 2; object != process.objects().end(); ++object) {
            predicted.push_back(place_of(object->path));
            ++rules[object->place.rule];
        }
        REQUIRE(predicted == loaded);
    }

    std::map<std::optional<Kind>, int> verdicts;
    std::map<Rule, int> rules;

  private:
    void compare_verdicts(const std::optional<LoadFailure>& predicted, const std::string& error) {
        INFO("predicted: " << (predicted ? predicted->message() : "success") << "\nld.so: " << error);
        REQUIRE(predicted.has_value() == !error.empty());
        REQUIRE((!predicted || same_failure(*predicted, error)));
        ++verdicts[predicted ? std::optional(predicted->kind) : std::nullopt];
    }
};

TEST_CASE("the model agrees with ld.so on random library graphs", "[loader][differential][native]") {
    const long graphs = parse_integer(Environment::of_this_process().get("TORCH_ENV_GRAPHS")).value_or(150);
    Comparison comparison;
    for (unsigned seed = 0; seed < graphs; ++seed) {
        INFO("seed " << seed);
        comparison.compare(Graph(seed));
    }

    // Agreement means little unless the graphs reach every verdict and every rule.
    CHECK(comparison.verdicts[std::nullopt] > graphs * 5 / 6);
    for (const Kind kind : {Kind::missing, Kind::broken, Kind::version, Kind::symbol}) {
        CHECK(comparison.verdicts[kind] >= graphs / 40);
    }
    for (const Rule rule :
         {Rule::preload, Rule::path, Rule::rpath, Rule::library_path, Rule::runpath, Rule::cache}) {
        CHECK(comparison.rules[rule] >= graphs / 40);
    }
}

}  // namespace
}  // namespace torch_env::loader
