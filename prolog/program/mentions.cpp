#include "program/mentions.hpp"

#include "core/files.hpp"

namespace torch_env::program {

std::optional<std::string> mention_of(const Program& program, const Script& script, const Strings& words) {
    for (const std::string& file : words.empty() ? Strings{} : script.files) {
        const bool is_code = file == "<string>";
        const std::string text = is_code ? program.target.text : read_file(file).value_or("");
        for (const std::string& line : split_lines(text)) {
            for (const std::string& word : words) {
                if (contains(line, word) && !trim(line).starts_with('#')) {
                    return fmt::format("{} mentions {}", is_code ? "the code after -c" : file_name(file),
                                       word);
                }
            }
        }
    }
    return std::nullopt;
}

}  // namespace torch_env::program
