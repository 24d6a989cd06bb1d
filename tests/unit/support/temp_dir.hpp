// A scratch folder that removes itself.
#pragma once

#include <string>
#include <string_view>

namespace torch_env::test {

class TempDir {
  public:
    TempDir();
    ~TempDir();
    TempDir(const TempDir&) = delete;
    TempDir& operator=(const TempDir&) = delete;

    const std::string& path() const { return path_; }
    std::string operator/(std::string_view relative) const;

    // Each makes the folders on the way and returns the full path.
    std::string write(std::string_view relative, std::string_view content, int mode = 0644) const;
    std::string link(std::string_view relative, const std::string& target) const;
    std::string make_directory(std::string_view relative) const;

  private:
    std::string path_;
};

}  // namespace torch_env::test
