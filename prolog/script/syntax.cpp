#include "script/syntax.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

#include "core/text.hpp"
#include "script/scanner.hpp"

namespace torch_env::script {
namespace {

constexpr int longest_chain = 200;
constexpr std::array closers{"then", "elif", "else", "fi", "do", "done", "esac", "}"};

Word text_word(std::string text) {
    return {{{.quoted = true, .text = std::move(text)}}};
}

Statement around(Statement::Type type, Statement first) {
    Statement outer{type, first.line};
    outer.parts.push_back(std::move(first));
    return outer;
}

class Parser : public Scanner {
  public:
    using Scanner::Scanner;

    Statement script() {
        Statement all{Type::list, line_};
        int line = line_;
        bool is_stray = false;
        try {
            for (skip_lines(); !at_end(); skip_lines()) {
                line = line_;
                is_stray = at(")") || at_keyword("done") || at_keyword("fi") || at_keyword("esac");
                all.parts.push_back(item());
            }
        } catch (const SyntaxError&) {
            // The shell reads a whole line before it runs any of it.
            while (!all.parts.empty() && all.parts.back().line == line && counts_lines_) {
                all.parts.pop_back();
            }
            all.parts.push_back({Type::unreadable, line});
            // No shell takes this, so it has a word to show that the fault is not ours.
            all.parts.back().words.resize(is_stray ? 1 : 0);
        }
        return all;
    }

  private:
    using Type = Statement::Type;

    struct Document {
        std::string end;
        bool strips_tabs = false;
        bool is_quoted = false;
        std::shared_ptr<Word> text;
    };

    Statement script_of(std::string_view text) override {
        return Parser(text, grammar_, line_, false).script();
    }

    void read_document(const Document& document) {
        const int first = line_;
        std::string text;
        while (!at_end()) {
            std::string line = take_line();
            line.erase(0, document.strips_tabs ? line.find_first_not_of('\t') : 0);
            if (line == document.end) {
                break;
            }
            text += line + '\n';
        }
        *document.text =
            document.is_quoted ? text_word(text) : Parser(text, grammar_, first, counts_lines_).document();
    }

    void skip_lines() {
        for (skip_blanks(); take("\n"); skip_blanks()) {
            for (const Document& document : std::exchange(documents_, {})) {
                read_document(document);
            }
        }
    }

    bool take_keyword(std::string_view keyword) {
        skip_blanks();
        return at_keyword(keyword) && take(keyword);
    }

    bool take_operator(std::string_view text) {
        skip_blanks();
        return take(text);
    }

    bool at_closer() const {
        return at_end() || at(")") || at(";;") ||
               std::ranges::any_of(closers, [this](const char* closer) { return at_keyword(closer); });
    }

    Statement list() override {
        Statement all{Type::list, line_};
        for (skip_lines(); !at_closer(); skip_lines()) {
            all.parts.push_back(item());
        }
        return all;
    }

    // Unlike a substitution, a branch or a body cannot be empty.
    Statement body(std::string_view closer = "") {
        Statement all = list();
        require(!all.parts.empty() && (closer.empty() || take_keyword(closer)));
        return all;
    }

    Statement item() {
        Statement chain = pipeline();
        for (int length = 0; at("&&") || at("||"); ++length) {
            require(length < longest_chain);
            const Type type = next() == '&' ? Type::both : Type::either;
            next();
            skip_lines();
            chain = around(type, std::move(chain));
            chain.parts.push_back(pipeline());
        }
        if (take("&")) {
            return around(Type::background, std::move(chain));
        }
        require(at_closer() || at("\n") || take(";"));
        return chain;
    }

    Statement pipeline() {
        const Nested nested(grammar_);
        if (take_keyword("!")) {
            return around(Type::negation, pipeline());
        }
        if (grammar_.is_bash && take_keyword("time")) {
            take_keyword("-p");
            return pipeline();
        }
        Statement pipe = around(Type::pipeline, command());
        while (!at("||") && (take("|&") || take("|"))) {
            skip_lines();
            pipe.parts.push_back(command());
        }
        return pipe.parts.size() == 1 ? std::move(pipe.parts[0]) : std::move(pipe);
    }

    Statement command() {
        skip_blanks();
        require(!at_closer());
        spend();
        const int line = line_;
        Statement statement = compound();
        statement.line = line;
        while (redirection(statement)) {
        }
        return statement;
    }

    Statement compound() {
        require(grammar_.is_bash || !(at("((") || at_keyword("[[") || at_keyword("function")));
        require(!at_keyword("select") && !at_keyword("coproc"));
        if (take("((")) {
            return arithmetic("))");
        }
        if (take("(")) {
            Statement inner = around(Type::subshell, body());
            require(take(")"));
            return inner;
        }
        if (take_keyword("{")) {
            return body("}");
        }
        if (take_keyword("if")) {
            return condition();
        }
        if (take_keyword("case")) {
            return choice();
        }
        if (take_keyword("for")) {
            return take_operator("((") ? counting_loop() : for_each();
        }
        if (const bool is_until = take_keyword("until"); is_until || take_keyword("while")) {
            Statement loop = around(Type::loop, is_until ? around(Type::negation, body("do")) : body("do"));
            loop.parts.push_back(body("done"));
            return loop;
        }
        if (take_keyword("function")) {
            skip_blanks();
            return function(word());
        }
        if (take_keyword("[[")) {
            Statement test = around(Type::brackets, comparisons(Type::either));
            require(take_keyword("]]"));
            return test;
        }
        return simple();
    }

    Statement arithmetic(std::string_view end) {
        Statement statement{Type::arithmetic, line_, {expression(end.substr(0, 1))}};
        require(take(end));
        return statement;
    }

    Statement condition() {
        Statement statement{Type::condition};
        do {
            statement.parts.push_back(body("then"));
            statement.parts.push_back(body());
        } while (take_keyword("elif"));
        if (take_keyword("else")) {
            statement.parts.push_back(body());
        }
        require(take_keyword("fi"));
        return statement;
    }

    Statement choice() {
        skip_blanks();
        Statement statement{.type = Type::choice, .words = {word()}};
        skip_lines();
        require(take_keyword("in"));
        for (skip_lines(); !take_keyword("esac"); skip_lines()) {
            std::vector<Word> patterns;
            take("(");
            do {
                skip_blanks();
                patterns.push_back(word());
            } while (take_operator("|"));
            require(take(")"));
            statement.parts.push_back(list());
            statement.parts.back().words = std::move(patterns);
            take(";;");
        }
        return statement;
    }

    Statement loop_body() {
        take_operator(";");
        skip_lines();
        require(take_keyword("do"));
        return body("done");
    }

    Statement counting_loop() {
        require(grammar_.is_bash);
        Statement all = around(Type::list, around(Type::negation, arithmetic(";")));
        Statement loop = around(Type::loop, arithmetic(";"));
        Word& test = loop.parts[0].words[0];
        const auto is_blank = [](const Part& one) {
            return one.type == Part::Type::text && trim(one.text).empty();
        };
        test = std::ranges::all_of(test.parts, is_blank) ? text_word("1") : test;
        Statement step = arithmetic("))");
        loop.parts.push_back(loop_body());
        loop.parts.push_back(std::move(step));
        all.parts.push_back(std::move(loop));
        return all;
    }

    Statement for_each() {
        Statement statement{.type = Type::for_each, .words = {word()}};
        require(is_name(statement.words[0].literal()));
        skip_lines();
        if (take_keyword("in")) {
            for (skip_blanks(); at_word(); skip_blanks()) {
                statement.words.push_back(word());
            }
        } else {
            statement.words.push_back({{{.type = Part::Type::variable, .quoted = true, .text = "@"}}});
        }
        statement.parts.push_back(loop_body());
        return statement;
    }

    Statement function(Word name) {
        require(!take_operator("(") || take_operator(")"));
        skip_lines();
        const Nested nested(grammar_);
        Statement statement = around(Type::function, command());
        require(statement.parts[0].type != Type::simple);
        statement.words.push_back(std::move(name));
        return statement;
    }

    // Inside [[ ]], && binds more closely than ||.
    Statement comparisons(Type type) {
        const auto operand = [&] { return type == Type::either ? comparisons(Type::both) : comparison(); };
        Statement chain = operand();
        for (int length = 0; take_operator(type == Type::either ? "||" : "&&"); ++length) {
            require(length < longest_chain);
            chain = around(type, std::move(chain));
            chain.parts.push_back(operand());
        }
        return chain;
    }

    Statement comparison() {
        const Nested nested(grammar_);
        spend();
        skip_lines();
        if (take_keyword("!")) {
            return around(Type::negation, comparison());
        }
        if (take("(")) {
            Statement inner = comparisons(Type::either);
            require(take_operator(")"));
            return inner;
        }
        Statement test{Type::comparison, line_};
        for (; !at_keyword("]]") && (at_word() || at("<") || at(">") || !test.words.empty()); skip_blanks()) {
            if (test.words.size() == 2 && test.words[1].literal() == "=~") {
                test.words.push_back(regular_expression());
            } else if (at_word() || at("<") || at(">")) {
                test.words.push_back(at_word() ? word() : text_word({next()}));
            } else {
                break;
            }
            require(test.words.size() <= 3);
        }
        require(!test.words.empty() && is_unary_sign(test.words[0]) == (test.words.size() == 2));
        skip_lines();
        return test;
    }

    Statement simple() {
        Statement statement;
        while (true) {
            if (redirection(statement)) {
                continue;
            }
            if (at_word()) {
                statement.words.push_back(word());
            } else if (at("(") && statement.words.size() == 1) {
                return function(statement.words[0]);
            } else {
                require(!statement.redirections.empty() || !statement.words.empty());
                return statement;
            }
        }
    }

    bool redirection(Statement& statement) {
        using Kind = Redirection::Type;
        skip_blanks();
        std::size_t digits = 0;
        while (digits < 4 && std::isdigit(static_cast<unsigned char>(peek(digits))) != 0) {
            ++digits;
        }
        if (((peek(digits) != '<' && peek(digits) != '>') || peek(digits + 1) == '(') &&
            !(grammar_.is_bash && at("&>"))) {
            return false;
        }
        spend();
        int descriptor = digits > 0 || at("<") ? 0 : 1;
        for (; digits > 0; --digits) {
            descriptor = descriptor * 10 + (next() - '0');
        }
        require(grammar_.is_bash || !at("<<<"));
        take("&");
        const bool is_string = take("<<<");
        const bool strips_tabs = !is_string && take("<<-");
        const Kind kind = is_string || strips_tabs || take("<<")  ? Kind::text
                          : take(">>")                            ? Kind::append
                          : take(">&") || take("<&")              ? Kind::duplicate
                          : take(">|") || take("<>") || take(">") ? Kind::output
                                                                  : Kind::input;
        require(kind != Kind::input || take("<"));
        skip_blanks();
        const auto target = std::make_shared<Word>(word());
        if (is_string) {
            target->parts.push_back({.quoted = true, .text = "\n"});
        } else if (kind == Kind::text) {
            documents_.push_back(
                {target->literal(), strips_tabs, std::ranges::any_of(target->parts, &Part::quoted), target});
            *target = {{{.type = Part::Type::opaque}}};
        }
        statement.redirections.push_back({kind, descriptor, target});
        return true;
    }

    std::vector<Document> documents_;  // whose text starts on the next line
};

}  // namespace

Statement parse(std::string_view text, Grammar& grammar, std::optional<int> line) {
    return Parser(text, grammar, line.value_or(1), !line).script();
}

Statement parse(std::string_view text) {
    Grammar grammar;
    return parse(text, grammar);
}

}  // namespace torch_env::script
