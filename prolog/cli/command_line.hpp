// How a subcommand declares its options. CLI11 does the parsing, in one file, since it is slow to compile.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "core/text.hpp"

namespace torch_env::cli {

// What was typed, by option name without its dashes. A switch has an empty value.
struct Arguments {
    bool has(const std::string& name) const { return values.contains(name); }
    std::string get(const std::string& name) const { return has(name) ? values.at(name) : ""; }

    std::map<std::string, std::string> values;
    Strings words;  // what follows the options: a name, or a command and its arguments
};

struct Option {
    std::string name;
    std::string value;  // its placeholder in the help; empty for a switch
    std::string help;
};

struct Subcommand {
    std::string name;
    std::string help;  // empty: not listed
    std::vector<Option> options;
    // Their placeholder in the help; empty if it takes none. ARGUMENTS are another program's, options and
    // all.
    std::string words;
    std::function<int(const Arguments&)> run;
};

// Returns the exit code.
int dispatch(const Strings& arguments, const std::vector<Subcommand>& subcommands,
             const std::string& version);

// Each prints one line on standard error and returns the exit code for it.
int usage_error(const std::string& message);
int our_failure(const std::string& message);

// Throws if the text cannot be written, which ends the command as our failure.
void print_output(const std::string& text);
void print_report(const std::string& text);

}  // namespace torch_env::cli
