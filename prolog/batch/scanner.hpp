// Reads the words of a shell script, with their quotes and expansions.
#pragma once

#include <exception>
#include <functional>
#include <string>
#include <string_view>

#include "batch/syntax.hpp"

namespace torch_env::batch {

struct SyntaxError : std::exception {};

inline void require(bool found) {
    if (!found) {
        throw SyntaxError();
    }
}

class Scanner {
  public:
    // Reads what follows "$(", up to the ")".
    using ReadCommands = std::function<Statement()>;

    Scanner(std::string_view text, ReadCommands read_commands)
        : text_(text), read_commands_(std::move(read_commands)) {}

    bool at_end() const { return position_ >= text_.size(); }
    char peek() const { return at_end() ? '\0' : text_[position_]; }
    bool at(std::string_view text) const { return text_.substr(position_).starts_with(text); }
    bool at_word() const;
    bool at_keyword(std::string_view keyword) const;
    bool take(std::string_view text);
    int line() const { return line_; }

    // Blanks, continued lines and a comment, but not the end of a line.
    void skip_blanks();
    std::string take_line();
    // Up to the bracket that closes one that has just been taken.
    void skip_balanced(char open, char close);
    Word word();

    // Bounds the recursion, whatever the script.
    class Nested {
      public:
        explicit Nested(Scanner& scanner);
        Nested(const Nested&) = delete;
        Nested& operator=(const Nested&) = delete;
        ~Nested() { --scanner_.depth_; }

      private:
        Scanner& scanner_;
    };

  private:
    char next();
    void read_piece(std::vector<Part>& parts, bool quoted);
    void read_dollar(std::vector<Part>& parts, bool quoted);
    Part read_braces(bool quoted);
    Part read_substitution(bool quoted);
    std::string read_name();
    std::string read_until(char end, bool with_escapes);

    std::string_view text_;
    ReadCommands read_commands_;
    std::size_t position_ = 0;
    int line_ = 1;
    int depth_ = 0;
};

}  // namespace torch_env::batch
