#include "support/temp_dir.hpp"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <stdexcept>

#include "core/files.hpp"

namespace torch_env::test {

namespace fs = std::filesystem;

TempDir::TempDir() : path_(fs::canonical(fs::temp_directory_path()) / "torch-env-test-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) {
        throw std::runtime_error("cannot make " + path_);
    }
}

TempDir::~TempDir() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
}

std::string TempDir::operator/(std::string_view relative) const {
    return join_path(path_, relative);
}

std::string TempDir::write(std::string_view relative, std::string_view content, int mode) const {
    std::string file = *this / relative;
    fs::create_directories(parent_path(file));
    std::ofstream(file, std::ios::binary) << content;
    fs::permissions(file, static_cast<fs::perms>(mode));
    return file;
}

std::string TempDir::link(std::string_view relative, const std::string& target) const {
    std::string file = *this / relative;
    fs::create_directories(parent_path(file));
    fs::create_symlink(target, file);
    return file;
}

std::string TempDir::make_directory(std::string_view relative) const {
    std::string directory = *this / relative;
    fs::create_directories(directory);
    return directory;
}

}  // namespace torch_env::test
