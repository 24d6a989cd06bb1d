// A shell script as a tree. Parsing runs and expands nothing.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace torch_env::script {

struct Statement;
struct Word;

struct Part {
    enum class Type : char {
        text,
        variable,    // `text` is its name
        command,     // $(...)
        process,     // <(...) and >(...)
        arithmetic,  // of operands[0]
        array,       // (operands...)
        opaque,      // text that we do not work out
    };
    Type type = Type::text;
    bool quoted = false;
    char prefix = 0;  // of a variable: # or !
    std::string text;
    std::string operation;    // of a variable, on its operands: ":-", "%%", "//"...
    std::vector<Word> index;  // none or one
    std::vector<Word> operands;
    std::vector<Statement> commands;  // one list
};

struct Word {
    std::vector<Part> parts;

    // Its text if it has no expansion, else nothing.
    std::string literal() const;
};

struct Assignment {
    std::string name;  // empty for [index]=value in an array
    std::optional<Word> index;
    bool appends = false;
    Word value;
};

// NAME=value, NAME+=value or NAME[index]=value.
std::optional<Assignment> as_assignment(const Word& word, bool in_array = false);

struct Redirection {
    enum class Type { input, text, output, append, duplicate };
    Type type = Type::input;
    int descriptor = 0;
    std::shared_ptr<Word> target;  // for a here-document or a here-string, its text
};

struct Statement {
    enum class Type {
        simple,      // `words`
        pipeline,    // of `parts`
        both,        // parts[0] && parts[1]
        either,      // parts[0] || parts[1]
        negation,    // ! parts[0]
        list,        // `parts`, one after another
        subshell,    // ( parts[0] )
        background,  // parts[0] &
        condition,   // `parts`: a test and its branch, any number of times, and perhaps a last branch
        choice,      // case words[0]; each of `parts` is a list whose `words` are its patterns
        for_each,    // for words[0] in the other words, parts[0]
        loop,        // while parts[0], parts[1]; then parts[2], in an arithmetic `for`
        function,    // words[0]() parts[0]
        arithmetic,  // (( words[0] ))
        brackets,    // [[ parts[0] ]]
        comparison,  // `words`, inside those
        unreadable,  // the text from here on
    };
    Type type = Type::simple;
    int line = 0;
    std::vector<Word> words;
    std::vector<Statement> parts;
    std::vector<Redirection> redirections;
};

// What the texts of one script may use up together, and the shell that they are for.
struct Grammar {
    static constexpr long most_pieces = 80'000;  // of words, and statements
    static constexpr int deepest_nesting = 100;

    bool is_bash = true;
    long pieces = 0;
    int depth = 0;
    bool is_past_limit = false;
};

// A list. Like the shell, this gets as far as the first statement with a mistake; that one is `unreadable`.
// Text from a variable or a command line has the `line` of the statement that runs it.
Statement parse(std::string_view text, Grammar& grammar, std::optional<int> line = {});
Statement parse(std::string_view text);

bool is_name(std::string_view text);

}  // namespace torch_env::script
