#include "support/elf_builder.hpp"

#include <filesystem>
#include <stdexcept>

#include "core/files.hpp"
#include "core/process.hpp"

namespace torch_env::test {
namespace {

// Assembly with no instructions serves every architecture. Calls, which need the compiler, are apart.
std::string definitions_of(const ElfSpec& spec) {
    std::string text = ".section .note.GNU-stack,\"\",%progbits\n.data\n.balign 8\n";
    int count = 0;
    for (const std::string& symbol : spec.defines) {
        const std::string label = contains(symbol, "@") ? fmt::format("private_{}", ++count) : symbol;
        text += fmt::format(".globl {}\n.type {}{}.size {},8\n{}: .quad 0\n", label, label,
                            symbol.starts_with("data") ? ",%object\n" : ",%function\n", label, label);
        text += label == symbol ? "" : fmt::format(".symver {},{}\n", label, symbol);
    }
    for (const std::string& use : spec.uses) {
        const std::string name = use.substr(0, use.find('@'));
        text += name.starts_with("weak") ? fmt::format(".weak {}\n", name) : "";
        text += name.starts_with("weak") || name.starts_with("data") ? fmt::format(".quad {}\n", name) : "";
    }
    text += ".section .rodata\n";
    for (const std::string& constant : spec.constants) {
        text += fmt::format(".asciz \"{}\"\n", constant);
    }
    return text;
}

std::string version_script(const ElfSpec& spec) {
    std::string script;
    for (const std::string& symbol : spec.defines) {
        const std::string node = fmt::format("\n{} {{}};", symbol.substr(symbol.rfind('@') + 1));
        script += contains(symbol, "@") && !contains(script, node) ? node : "";
    }
    return script;
}

// What a dependency looked like when the file was linked, whatever it has become since.
ElfSpec as_linked(const ElfSpec& spec, const std::string& soname) {
    ElfSpec stub;
    for (const std::string& use : spec.uses) {
        if (const Strings parts = split(use, '@'); parts.size() == 3 && parts[2] == soname) {
            stub.defines.push_back(fmt::format("{}@@{}", parts[0], parts[1]));
        }
    }
    return stub;
}

}  // namespace

std::string run_tool(Strings arguments) {
    const Environment environment = Environment::of_this_process();
    arguments[0] = find_program(arguments[0], environment, "/").value_or(arguments[0]);
    const auto outcome =
        run_process({.arguments = arguments, .environment = environment, .strays = Strays::unwatched},
                    Deadline::in(std::chrono::minutes(2)));
    if (!outcome || !outcome->succeeded()) {
        throw std::runtime_error(
            fmt::format("{}: {}", join(arguments, " "), outcome ? outcome->errors : outcome.error().message));
    }
    return outcome->output;
}

const std::string& ElfBuilder::compile(const std::string& source) {
    std::string& object = made_[source];
    if (object.empty()) {
        const bool assembly = source.starts_with(".section");
        const std::string file =
            scratch_.write(fmt::format("{}{}", made_.size(), assembly ? ".s" : ".c"), source);
        object = file + ".o";
        run_tool(assembly ? Strings{"as", file, "-o", object}
                          : Strings{"gcc", "-c", "-fPIC", file, "-o", object});
    }
    return object;
}

const std::string& ElfBuilder::link(const std::string& soname, const ElfSpec& spec) {
    Strings options = spec.linker_options;
    options.insert(options.end(),
                   {"--no-as-needed", "--unresolved-symbols=ignore-all", compile(definitions_of(spec))});
    for (const std::string& use : spec.uses) {
        const std::string name = use.substr(0, use.find('@'));
        if (!name.starts_with("weak") && !name.starts_with("data")) {
            options.push_back(
                compile(fmt::format("void {}(void); static void call(void) {{ {}(); }}", name, name)));
        }
    }
    for (const std::string& needed : spec.needs) {
        options.push_back(link(needed, as_linked(spec, needed)));
    }
    if (const std::string script = version_script(spec); !script.empty()) {
        options.push_back("--version-script=" +
                          scratch_.write(fmt::format("{}.map", std::hash<std::string>()(script)), script));
    }
    if (soname != "-") {
        options.push_back("-soname=" + soname);
    }
    if (!spec.rpath.empty() || !spec.runpath.empty()) {
        options.insert(options.end(), {spec.runpath.empty() ? "--disable-new-dtags" : "--enable-new-dtags",
                                       "-rpath=" + spec.rpath + spec.runpath});
    }

    Strings command = {"ld", "-shared", "-z", "noseparate-code"};
    if (!spec.program_source.empty()) {
        command = {"gcc", compile(spec.program_source), "-rdynamic"};
        for (std::string& option : options) {
            option.insert(0, "-Wl,");
        }
        options.emplace_back("-ldl");
    }
    command.insert(command.end(), options.begin(), options.end());
    std::string& output = made_[join(command, "\n")];
    if (output.empty()) {
        output = scratch_ / fmt::format("{}.so", made_.size());
        command.insert(command.end(), {"-o", output});
        run_tool(command);
    }
    return output;
}

std::string ElfBuilder::build(const std::string& path, const ElfSpec& spec) {
    const std::string soname = !spec.program_source.empty() ? "-"
                               : spec.soname.empty()        ? file_name(path)
                                                            : spec.soname;
    std::filesystem::create_directories(parent_path(path));
    std::filesystem::remove(path);
    std::filesystem::copy_file(link(soname, spec), path);
    return path;
}

ElfBuilder& elf_builder() {
    static ElfBuilder builder;
    return builder;
}

}  // namespace torch_env::test
