// Calls into python/torch_env_probe, inside the job's interpreter.
#pragma once

#include <string_view>
#include <vector>

#include "core/process.hpp"
#include "program/command.hpp"

namespace torch_env::program {

// A tag and its fields.
class Record {
  public:
    explicit Record(Strings fields) : fields_(std::move(fields)) {}

    bool is(std::string_view tag) const { return text(0) == tag; }
    std::string text(std::size_t index) const { return index < fields_.size() ? fields_[index] : ""; }
    long number(std::size_t index) const { return parse_integer(text(index)).value_or(0); }
    Strings rest(std::size_t first) const;

  private:
    Strings fields_;
};

// Calls `module`.`function`(arguments) as the job's flags and environment would have it, but without running
// the user's start-up code, writing bytecode or prompting. The arguments go by standard input, since anyone
// can read a command line.
ProcessRequest probe_request(const Program& program, const Environment& environment, std::string_view module,
                             std::string_view function, const Strings& arguments);

// Nothing if the interpreter never reached our code. What a wrapper printed before it is skipped.
std::optional<std::vector<Record>> read_records(std::string_view output);

}  // namespace torch_env::program
