// A shell script as a tree. Parsing runs and expands nothing.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace torch_env::batch {

struct Statement;

struct Part {
    enum class Type {
        text,
        variable,  // `text` is its name
        command,   // $(...)
        opaque,    // arithmetic, an array, an expansion that we do not work out
    };
    Type type = Type::text;
    std::string text;
    bool quoted = false;
    std::string operation;  // of a variable: ":-", "-", ":+" or "+"
    std::vector<Part> operand;
    std::vector<Statement> commands;
};

struct Word {
    std::vector<Part> parts;

    // Its text if it has no expansion, else nothing.
    std::string literal() const;
    // NAME, for NAME=value, NAME+=value and NAME[index]=value.
    std::string assigned_name() const;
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
        loop,        // any other, around `parts`
        function,    // named words[0]
        unreadable,  // the text from here on
    };
    Type type = Type::simple;
    int line = 0;
    std::vector<Word> words;
    std::vector<Statement> parts;
    std::vector<Word> outputs;  // the files that it is redirected to
    std::vector<Word> inputs;   // and from; a here-document is one such word
};

// A list. Like the shell, this gets as far as the first statement with a mistake; that one is `unreadable`.
Statement parse(std::string_view text);

bool is_name(std::string_view text);

}  // namespace torch_env::batch
