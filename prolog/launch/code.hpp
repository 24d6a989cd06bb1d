// What the user's own Python code says about processes, devices and caches. It is read only on demand.
#pragma once

#include "job/job.hpp"

namespace torch_env::launch {

struct Argument {
    enum class Type { unknown, none, number, text, list, variable };
    Type type = Type::unknown;
    std::string text;         // of a list, its length; of an environment variable, its name
    bool is_literal = false;  // else it is what argparse would probably give

    bool is_text() const { return type == Type::text; }
    std::optional<long> number() const { return type == Type::number ? parse_integer(text) : std::nullopt; }
};

struct Call {
    std::string name;  // past the imports' aliases: torch.distributed.init_process_group
    program::Certainty certainty = program::Certainty::guarded;
    program::Place place;
    std::map<std::string, Argument> arguments;  // by keyword or position; "**" for any that are unpacked

    // Empty if the call leaves it to its default.
    std::optional<Argument> argument(const std::string& keyword, int position = -1) const;
    // The same, with a default as one more value that is not known.
    Argument value(const std::string& keyword, int position = -1) const {
        return argument(keyword, position).value_or(Argument{});
    }
    bool is_certain() const { return certainty == program::Certainty::certain; }
    bool is_expected() const { return certainty != program::Certainty::guarded; }
    Evidence evidence() const;
};

class Code {
  public:
    explicit Code(const Job& job);

    // Whether any of these words, with spaces between them, occurs in the code outside whole-line comments.
    bool mentions(std::string_view words) const;
    // Whether a line with `word`, or an argument of the program, has a number of at least `least`.
    bool has_number_near(std::string_view word, long least) const;
    bool imports(std::string_view packages) const;
    // All of it was read, and it imports only packages that leave ranks and processes to their caller.
    bool is_self_contained() const;

    // These start the job's interpreter once more, so ask the cheaper questions first.
    // By the last part of their name, for each of `names` in turn. "environ" gives each os.environ[NAME].
    std::vector<Call> calls(std::string_view names) const;
    // Its writes to that environment variable, or to one that cannot be told. Argument 0 is the value.
    std::vector<Call> settings(std::string_view variable) const;
    bool may_set(std::string_view variables) const;

  private:
    const std::string& text() const;
    void read() const;

    const Job& job_;
    const program::Script& script_;
    mutable std::optional<std::string> text_;
    mutable bool is_read_ = false;
    mutable std::vector<Call> calls_;
    mutable std::vector<Call> settings_;
};

}  // namespace torch_env::launch
