// fmt's code, compiled once. Distributions ship it only as a shared library, which would bring in whichever
// libstdc++ a job puts first on its path, and as headers, which would be compiled again for every file.
#define FMT_HEADER_ONLY
#include <fmt/format.h>

[[gnu::used]] std::string (*const torch_env_vformat)(fmt::string_view, fmt::format_args) = fmt::vformat;
