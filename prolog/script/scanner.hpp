// Reads the words of a shell script, with their quotes and expansions.
#pragma once

#include <exception>
#include <string>
#include <string_view>

#include "script/syntax.hpp"

namespace torch_env::script {

struct SyntaxError : std::exception {};

inline void require(bool found) {
    if (!found) {
        throw SyntaxError();
    }
}

// -f, -n and the like, in [[ ]].
bool is_unary_sign(const Word& word);

class Scanner {
  public:
    Scanner(std::string_view text, Grammar& grammar, int line, bool counts_lines)
        : grammar_(grammar), line_(line), counts_lines_(counts_lines), text_(text) {}
    Scanner(const Scanner&) = delete;
    Scanner& operator=(const Scanner&) = delete;
    virtual ~Scanner() = default;

    // All of the text, as a here-document.
    Word document();

  protected:
    // What follows "$(", up to the ")".
    virtual Statement list() = 0;
    virtual Statement script_of(std::string_view text) = 0;

    bool at_end() const { return position_ >= text_.size(); }
    char peek(std::size_t ahead = 0) const {
        return position_ + ahead < text_.size() ? text_[position_ + ahead] : '\n';
    }
    bool at(std::string_view text) const {
        return peek() == text[0] && text_.substr(position_).starts_with(text);
    }
    bool at_word() const;
    bool at_keyword(std::string_view keyword) const;
    bool take(std::string_view text);
    char next();
    // Counts one against the limit.
    void spend();

    // Blanks, continued lines and a comment, but not the end of a line.
    void skip_blanks();
    std::string take_line();
    Word word();
    Word regular_expression();
    // Up to one of `ends` outside brackets.
    Word expression(std::string_view ends);

    // Bounds the recursion, whatever the script.
    class Nested {
      public:
        explicit Nested(Grammar& grammar);
        Nested(const Nested&) = delete;
        Nested& operator=(const Nested&) = delete;
        ~Nested() { --grammar_.depth; }

      private:
        Grammar& grammar_;
    };

    Grammar& grammar_;
    int line_;
    bool counts_lines_;

  private:
    void add_text(Word& word, std::string_view text, bool quoted);
    void read_piece(Word& word, bool quoted);
    void read_dollar(Word& word, bool quoted);
    void read_escaped(Word& word);
    Part read_braces(bool quoted);
    Part read_substitution(Part::Type type, bool quoted);
    Part read_backquotes(bool quoted);
    Part read_array();
    Word read_until(std::string_view ends, bool quoted);
    std::string read_name(bool in_braces);

    std::string_view text_;
    std::size_t position_ = 0;
};

}  // namespace torch_env::script
