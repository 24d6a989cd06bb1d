#include "cli/command_line.hpp"

#include <unistd.h>

#include <CLI/CLI.hpp>
#include <cerrno>
#include <sstream>
#include <system_error>

#include "core/colour.hpp"
#include "core/files.hpp"
#include "core/printable.hpp"
#include "wire/exit_code.hpp"

namespace torch_env::cli {
namespace {

void declare(CLI::App& program, const Subcommand& subcommand, Arguments& typed) {
    CLI::App* parser = program.add_subcommand(subcommand.name, subcommand.help);
    parser->group(subcommand.help.empty() ? "" : "Commands");
    for (const Option& option : subcommand.options) {
        const auto store = [&typed, name = option.name](const std::string& value) {
            typed.values[name] = value;
        };
        if (option.value.empty()) {
            parser->add_flag_callback(
                "--" + option.name, [store] { store(""); }, option.help);
        } else {
            parser->add_option_function<std::string>("--" + option.name, store, option.help)
                ->type_name(option.value)
                ->take_last();
        }
    }
    if (!subcommand.words.empty()) {
        // From 2.4, CLI11 takes no blank in a name.
        const std::size_t blank = std::min(subcommand.words.find(' '), subcommand.words.size());
        parser->add_option(subcommand.words.substr(0, blank), typed.words, subcommand.words.substr(blank))
            ->type_name("");
    }
}

// Where a command starts: after "--", or at the first word that is neither an option nor an option's value.
// What follows is the command's own, and the parser must not see it.
std::size_t command_start(const Strings& arguments, const Subcommand& subcommand) {
    for (std::size_t i = 1; i < arguments.size(); ++i) {
        if (arguments[i] == "--" || (subcommand.words == "COMMAND" && !arguments[i].starts_with('-'))) {
            return i;
        }
        for (const Option& option : subcommand.options) {
            if (arguments[i] == "--" + option.name && !option.value.empty()) {
                ++i;
                break;
            }
        }
    }
    return arguments.size();
}

}  // namespace

int dispatch(const Strings& arguments, const std::vector<Subcommand>& subcommands,
             const std::string& version) {
    CLI::App program("Gives a PyTorch job its modules, and refuses one that cannot work.", "torch-env");
    program.set_version_flag("--version", "torch-env " + version);
    program.require_subcommand(1);
    const std::string first = arguments.empty() ? "--help" : arguments.front();
    Arguments typed;
    const Subcommand* chosen = nullptr;
    Strings names;
    for (const Subcommand& subcommand : subcommands) {
        chosen = subcommand.name == first ? &subcommand : chosen;
        names.push_back(subcommand.name);
    }
    if (chosen != nullptr && chosen->words == "ARGUMENTS") {
        return chosen->run({.words = {arguments.begin() + 1, arguments.end()}});
    }
    for (const Subcommand& subcommand : subcommands) {
        // Only the help needs the others, and every task pays for what is declared here.
        if (chosen == nullptr || chosen == &subcommand) {
            declare(program, subcommand, typed);
        }
    }
    if (chosen == nullptr && !first.starts_with('-')) {
        return usage_error(fmt::format("there is no command '{}'; did you mean {}?", first,
                                       nearest_names(first, names, 1).front()));
    }
    const auto command =
        arguments.begin() +
        static_cast<long>(chosen == nullptr ? arguments.size() : command_start(arguments, *chosen));
    try {
        program.parse(Strings(std::make_reverse_iterator(command), arguments.rend()));
    } catch (const CLI::Success& asked_for_help) {
        std::ostringstream text;
        const int code = program.exit(asked_for_help, text);
        print_output(text.str());
        return code;
    } catch (const CLI::ParseError& error) {
        if (arguments.empty()) {
            print_report(program.help());
            return exit_code::usage;
        }
        return usage_error(
            fmt::format("{}; see torch-env {}--help", error.what(), chosen == nullptr ? "" : first + ' '));
    }
    typed.words.insert(typed.words.end(), command + (command != arguments.end() && *command == "--" ? 1 : 0),
                       arguments.end());
    if (chosen == nullptr || (chosen->words.empty() && !typed.words.empty())) {
        return usage_error("unexpected arguments; see torch-env --help");
    }
    return chosen->run(typed);
}

int usage_error(const std::string& message) {
    print_report(own_line(message));
    return exit_code::usage;
}

int our_failure(const std::string& message) {
    print_report(own_line(message));
    return exit_code::our_failure;
}

void print_output(const std::string& text) {
    if (!write_all(STDOUT_FILENO, text)) {
        throw std::system_error(errno, std::generic_category(), "cannot write to standard output");
    }
}

void print_report(const std::string& text) {
    write_all(STDERR_FILENO, coloured_for(STDERR_FILENO, Environment::of_this_process(), text));
}

}  // namespace torch_env::cli
