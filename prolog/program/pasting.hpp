// Parts of commands that the user will paste, and that must cost them no file.
#pragma once

#include <string>
#include <string_view>

namespace torch_env::program {

// STEM + ENDING, or with a number between them: the first where neither that nor STEM itself is taken.
std::string free_path(const std::string& stem, std::string_view ending = "");

// One word, which no program takes for an option.
std::string path_word(const std::string& path);

// Passes a file through `filter`, and keeps the original beside it. The file keeps its mode and its links.
// Nothing is changed if the filter fails, or if the copy's name has been taken meanwhile.
struct Rewriting {
    std::string command;
    std::string original;  // the copy's name
};
Rewriting rewrite_command(const std::string& file, const std::string& filter);

}  // namespace torch_env::program
