// A shell's variables, as far as they can be known before it runs, and the expansion of words.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "batch/syntax.hpp"
#include "core/environment.hpp"

namespace torch_env::batch {

// Stands, inside a value, for text that only running the script would tell.
inline constexpr std::string_view unknown = "@unknown@";

bool is_known(std::string_view text);

// Whether a variable can decide which Python starts, or what it loads.
bool steers_python(std::string_view name);

class Variables {
  public:
    // `on_node`: Slurm's variables are the job's own, and not the submitting shell's.
    Variables(Environment environment, bool on_node) : exported(std::move(environment)), on_node_(on_node) {}

    Environment exported;
    Strings arguments;  // from $0 on

    // Nothing if it is unset. `has_default`: the script allows for that.
    std::optional<std::string> find(const std::string& name, bool has_default = false) const;
    void set(const std::string& name, const std::string& text);
    void mark_exported(const std::string& name);
    void unset(const std::string& name);

    // What a program that this shell starts begins with. Under srun, Slurm's variables change.
    Variables for_child(bool through_srun) const;

  private:
    bool on_node_;
    std::map<std::string, std::string> local_;
    std::set<std::string> to_export_;  // once they have a value
    std::set<std::string> settled_;    // set or unset by the script itself
};

// What a $(...) prints.
using Substitute = std::function<std::string(const Statement&)>;

// As an argument: split at blanks where unquoted. A pattern's matches are unknown.
Strings expand_fields(const Word& word, const Variables& variables, const Substitute& substitute);

// As the value of an assignment.
std::string expand_text(const Word& word, const Variables& variables, const Substitute& substitute);

}  // namespace torch_env::batch
