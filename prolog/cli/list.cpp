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

std::string list_row(const std::string& profile, const std::string& platform, const std::string& modules) {
    return printable(fmt::format("{:15} {:15} {}", profile, platform, modules)) + '\n';
}

int list(const Arguments& arguments, Request request) {
    Session session(request);
    const Job job(session, session.here, std::move(request));
    if (!job.site()) {
        return stop_for(site_mistake(job.site().error().message), arguments);
    }
    std::string table = list_row("PROFILE", "PLATFORM", "MODULES");
    Json profiles = Json::array();
    for (const profile::Offer& offer : job.chooser().offers()) {
        const auto profile = profile::find_profile(job.lua(), offer.profile, job.request.task.partition)
                                 .value_or(profile::Profile{});
        const auto& [stack, release] = profile.platform;
        table += list_row(profile.name, fmt::format("{} {}", stack_name(stack), release),
                          source_of(profile, offer));
        profiles.push_back({{"name", profile.name},
                            {"platform", stack_name(stack)},
                            {"release", release},
                            {"modules", profile.modules ? Json(*profile.modules) : Json()}});
    }
    if (const std::string& unseen = job.chooser().offers_unseen(); !unseen.empty()) {
        print_report(own_line("cannot tell whether there are more: " + unseen));
    }
    print_output(arguments.has("json") ? report::json_text({{"profiles", profiles}}) : table);
    return exit_code::may_run;
}

}  // namespace

Subcommand list_command() {
    return {"list", "Show the profiles that this site offers",
            shared_options({"partition", "config", "json"}), "", with_request(list)};
}

}  // namespace torch_env::cli
