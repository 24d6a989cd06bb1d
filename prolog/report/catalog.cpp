#include "report/catalog.hpp"

#include "core/files.hpp"
#include "core/verdict.hpp"

namespace torch_env::report {

Result<std::vector<Explanation>> read_catalog() {
    const std::string folder = shared_file("checks");
    const auto pages = list_directory(folder);
    if (!pages) {
        return failure(pages.error());
    }
    std::vector<Explanation> catalog;
    for (const DirectoryEntry& page : *pages) {
        bool in_section = false;
        for (const std::string& line : split_lines(read_file(join_path(folder, page.name)).value_or(""))) {
            if (line.starts_with("## ")) {
                catalog.push_back({std::string(trim(line.substr(3))), ""});
                in_section = true;
            } else if (in_section) {
                catalog.back().text += line + '\n';
            }
        }
    }
    return catalog;
}

Result<Strings> parse_skips(std::string_view list) {
    Strings skips;
    for (const std::string& word : split(to_lower(list), ',')) {
        skips.emplace_back(trim(word));
    }
    const auto catalog = skips.empty() ? std::vector<Explanation>{} : read_catalog();
    if (!catalog) {
        return skips;  // a damaged installation must not take the way out away too
    }
    Strings known;
    for (const Explanation& entry : *catalog) {
        known.insert(known.end(), {std::string(group_of(entry.id)), entry.id});
    }
    for (const std::string& skip : skips) {
        if (!contains(known, skip) && group_of(skip) != "local") {  // the site names those
            return failure(Cause::invalid, "there is no check or group '", skip, "'; the nearest are ",
                           join(nearest_names(skip, known, 3), ", "));
        }
    }
    return skips;
}

}  // namespace torch_env::report
