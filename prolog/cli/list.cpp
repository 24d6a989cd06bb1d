// torch-env list: the profiles.
#include <nlohmann/json.hpp>

#include "cli/shared_options.hpp"
#include "cli/subcommands.hpp"
#include "core/printable.hpp"
#include "job/job.hpp"
#include "job/setup.hpp"
#include "report/json.hpp"

namespace torch_env::cli {
namespace {

std::string source_of(const profile::Profile& profile, const profile::Offer& offer) {
    if (!profile.image.empty()) {
        return profile.image;
    }
    if (profile.modules) {
        return join(*profile.modules, " ");
    }
    return offer.toolkit.empty() ? "chosen when the job starts" : offer.toolkit + " and what it needs";
}

std::string padded(const std::string& text, std::size_t width) {
    return text + std::string(width > text.size() ? width - text.size() : 1, ' ');
}

int list(const Arguments& arguments) {
    Result<Request> request = make_request(arguments);
    if (!request) {
        return usage_error(request.error().message);
    }
    Session session(*request);
    const Job job(session, session.here, std::move(*request));
    if (!job.site()) {
        return stop_for(site_mistake(job.site().error().message), arguments);
    }
    constexpr std::size_t column = 16;
    std::string table = padded("PROFILE", column) + padded("PLATFORM", column) + "MODULES\n";
    Json profiles = Json::array();
    for (const profile::Offer& offer : job.chooser().offers()) {
        const auto profile = profile::find_profile(job.lua(), offer.profile, job.request.task.partition)
                                 .value_or(profile::Profile{});
        const auto& [stack, release] = profile.platform;
        table += printable(padded(profile.name, column) +
                           padded(fmt::format("{} {}", stack_name(stack), release), column) +
                           source_of(profile, offer)) +
                 '\n';
        profiles.push_back({{"name", profile.name},
                            {"platform", stack_name(stack)},
                            {"release", release},
                            {"modules", profile.modules ? Json(*profile.modules) : Json()}});
    }
    if (const std::string& unseen = job.chooser().offers_unseen(); !unseen.empty()) {
        print_report(fmt::format("torch-env: cannot tell whether there are more: {}\n", printable(unseen)));
    }
    print_output(arguments.has("json") ? report::json_text({{"profiles", profiles}}) : table);
    return exit_code::may_run;
}

}  // namespace

Subcommand list_command() {
    return {"list", "Show the profiles that this site offers",
            shared_options({"partition", "config", "json"}), "", list};
}

}  // namespace torch_env::cli
