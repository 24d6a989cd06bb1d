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

// Runs `code` as the job's flags and environment would have it, but without writing bytecode or prompting.
ProcessRequest code_request(const Program& program, const Environment& environment, std::string_view code,
                            const Strings& arguments);

// Code that calls MODULE.FUNCTION(*sys.argv[2:]), with the probe's folder in sys.argv[1].
std::string probe_call(std::string_view module, std::string_view function);

// Nothing if the interpreter never reached our code. What start-up hooks printed before it is skipped.
std::optional<std::vector<Record>> read_records(std::string_view output);

}  // namespace torch_env::program
