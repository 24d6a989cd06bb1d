#include "batch/scanner.hpp"

#include <algorithm>
#include <cctype>

namespace torch_env::batch {
namespace {

constexpr int deepest_brackets = 100;

bool is_in(char letter, std::string_view letters) {
    return letters.find(letter) != std::string_view::npos;
}

bool ends_word(char letter) {
    return is_in(letter, " \t\n;&|<>()");
}

bool is_name_letter(char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

void add_text(std::vector<Part>& parts, std::string_view text, bool quoted) {
    if (parts.empty() || parts.back().type != Part::Type::text || parts.back().quoted != quoted) {
        parts.push_back({.quoted = quoted});
    }
    parts.back().text += text;
}

}  // namespace

bool is_name(std::string_view text) {
    return !text.empty() && !is_in(text[0], "0123456789") && std::ranges::all_of(text, is_name_letter);
}

std::string Word::literal() const {
    std::string text;
    for (const Part& part : parts) {
        if (part.type != Part::Type::text) {
            return "";
        }
        text += part.text;
    }
    return text;
}

std::string Word::assigned_name() const {
    if (parts.empty() || parts[0].type != Part::Type::text || parts[0].quoted) {
        return "";
    }
    const std::string& text = parts[0].text;
    const std::size_t end = std::min({text.find('='), text.find("+="), text.find('[')});
    return end != std::string::npos && is_name(text.substr(0, end)) ? text.substr(0, end) : "";
}

Scanner::Nested::Nested(Scanner& scanner) : scanner_(scanner) {
    require(scanner_.depth_ < deepest_brackets);
    ++scanner_.depth_;
}

char Scanner::next() {
    require(!at_end());
    line_ += text_[position_] == '\n' ? 1 : 0;
    return text_[position_++];
}

bool Scanner::take(std::string_view text) {
    const bool found = at(text);
    for (std::size_t count = found ? text.size() : 0; count > 0; --count) {
        next();
    }
    return found;
}

bool Scanner::at_word() const {
    return !at_end() && (!ends_word(peek()) || at("<(") || at(">("));
}

bool Scanner::at_keyword(std::string_view keyword) const {
    const std::size_t end = position_ + keyword.size();
    return at(keyword) && (end == text_.size() || ends_word(text_[end]));
}

void Scanner::skip_blanks() {
    while (take(" ") || take("\t") || take("\\\n")) {
    }
    if (peek() == '#') {
        position_ = std::min(text_.find('\n', position_), text_.size());
    }
}

std::string Scanner::take_line() {
    std::string line;
    while (!at_end() && !take("\n")) {
        line += next();
    }
    return line;
}

void Scanner::skip_balanced(char open, char close) {
    for (int depth = 1; depth > 0;) {
        if (peek() == open || peek() == close) {
            depth += next() == open ? 1 : -1;
        } else {
            std::vector<Part> ignored;
            read_piece(ignored, false);
        }
    }
}

std::string Scanner::read_until(char end, bool with_escapes) {
    std::string text;
    for (char letter = next(); letter != end; letter = next()) {
        text += with_escapes && letter == '\\' ? next() : letter;
    }
    return text;
}

std::string Scanner::read_name() {
    if (is_in(peek(), "0123456789@*#?-$!")) {
        return {next()};
    }
    std::string name;
    while (is_name_letter(peek())) {
        name += next();
    }
    return name;
}

Part Scanner::read_braces(bool quoted) {
    Part part{Part::Type::variable, read_name(), quoted};
    if (part.text == "BASH_SOURCE") {
        take("[0]");
    }
    for (const char* operation : {":-", "-", ":+", "+"}) {
        part.operation = part.operation.empty() && take(operation) ? operation : part.operation;
    }
    if (part.operation.empty() && peek() != '}') {
        // ${NAME:=value} also assigns.
        const bool assigns = at(":=") || at("=");
        skip_balanced('{', '}');
        return {Part::Type::opaque, assigns ? part.text : "", quoted};
    }
    while (!take("}")) {
        read_piece(part.operand, quoted);
    }
    return part;
}

Part Scanner::read_substitution(bool quoted) {
    Part part{.type = Part::Type::command, .quoted = quoted, .commands = {read_commands_()}};
    require(take(")"));
    return part;
}

void Scanner::read_dollar(std::vector<Part>& parts, bool quoted) {
    if (take("((")) {
        skip_balanced('(', ')');
        skip_balanced('(', ')');
        parts.push_back({.type = Part::Type::opaque});
    } else if (take("(")) {
        parts.push_back(read_substitution(quoted));
    } else if (take("{")) {
        parts.push_back(read_braces(quoted));
    } else if (!quoted && take("'")) {
        read_until('\'', true);
        parts.push_back({.type = Part::Type::opaque});
    } else if (const std::string name = read_name(); !name.empty()) {
        parts.push_back({Part::Type::variable, name, quoted});
    } else {
        add_text(parts, "$", quoted);
    }
}

void Scanner::read_piece(std::vector<Part>& parts, bool quoted) {
    const Nested nested(*this);
    const char letter = next();
    if (letter == '\\') {
        if (!take("\n")) {
            add_text(parts, std::string(1, !quoted || is_in(peek(), "$`\"\\") ? next() : letter), true);
        }
    } else if (letter == '\'' && !quoted) {
        add_text(parts, read_until('\'', false), true);
    } else if (letter == '"') {
        if (peek() == '"') {
            add_text(parts, "", true);
        }
        while (!take("\"")) {
            read_piece(parts, true);
        }
    } else if (letter == '`') {
        parts.push_back(
            {.type = Part::Type::command, .quoted = quoted, .commands = {parse(read_until('`', true))}});
    } else if (letter == '$') {
        read_dollar(parts, quoted);
    } else {
        add_text(parts, std::string(1, letter), quoted);
    }
}

Word Scanner::word() {
    require(at_word());
    Word word;
    while (at_word()) {
        if (take("<(") || take(">(")) {
            add_text(word.parts, "/dev/fd/", true);
            word.parts.push_back(read_substitution(true));
        } else {
            read_piece(word.parts, false);
        }
    }
    if (word.literal().ends_with('=') && take("(")) {  // an array
        skip_balanced('(', ')');
        word.parts.push_back({.type = Part::Type::opaque});
    }
    return word;
}

}  // namespace torch_env::batch
