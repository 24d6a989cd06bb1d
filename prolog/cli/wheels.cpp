// torch-env wheels: which wheels in a folder fit, and why the others do not.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/shared_options.hpp"
#include "cli/subcommands.hpp"
#include "core/printable.hpp"
#include "install/pick_wheels.hpp"
#include "pipeline/flow.hpp"
#include "report/json.hpp"

namespace torch_env::cli {
namespace {

using install::WheelAnswer;

// Of files that share a reason, without --all.
constexpr std::size_t most_shown = 8;

struct Row {
    std::string file;
    std::string status;  // picked, fits, unfit, not-a-wheel
    std::string reason;
    bool is_torchs = true;
};

std::vector<Row> rows_of(const WheelAnswer& answer) {
    const wheels::Selection& selection = answer.selection;
    std::vector<Row> rows;
    for (const wheels::Wheel& wheel : answer.house.wheels()) {
        Row& row = rows.emplace_back(Row{wheel.file, "fits", "", wheel.package.starts_with("torch")});
        if (const auto misfit = selection.misfits.find(&wheel); misfit != selection.misfits.end()) {
            row.status = "unfit";
            row.reason = misfit->second;
        } else if (std::ranges::count(selection.picked, &wheel) > 0) {
            row.status = "picked";
        }
    }
    for (const auto& [file, reason] : answer.house.strangers()) {
        rows.push_back({file, "not-a-wheel", reason});
    }
    return rows;
}

std::string section(const std::string& title, const std::vector<Row>& rows, const std::string& status,
                    bool all) {
    std::map<std::string, std::size_t> counts;
    std::string text;
    for (const Row& row : rows) {
        if (row.status == status && (all || (row.is_torchs && ++counts[row.reason] <= most_shown))) {
            text += fmt::format("  {}{}{}\n", printable(row.file), row.reason.empty() ? "" : "  ",
                                printable(row.reason));
        }
    }
    for (const auto& [reason, count] : counts) {
        if (count > most_shown) {
            text += fmt::format("  and {} more{}{}\n", count - most_shown, reason.empty() ? "" : ": each ",
                                printable(reason));
        }
    }
    return text.empty() ? "" : fmt::format("\n{}:\n{}", title, text);
}

std::string answer_text(const WheelAnswer& answer, bool all) {
    const std::vector<Row> rows = rows_of(answer);
    if (rows.empty()) {
        return "";
    }
    std::string text = printable(fmt::format("Wheels in {} for {}", answer.house.folder(), answer.target)) +
                       '\n' + section("Picked", rows, "picked", all) +
                       section("Also fit", rows, "fits", all) + section("Do not fit", rows, "unfit", all) +
                       section("Not wheels", rows, "not-a-wheel", all);
    const auto others = std::ranges::count(rows, false, &Row::is_torchs);
    const auto fitting =
        std::ranges::count_if(rows, [](const Row& row) { return !row.is_torchs && row.status == "fits"; });
    if (!all && others > 0) {
        text += fmt::format("\nOther packages: {} of {} wheels fit; --all lists them.\n", fitting, others);
    }
    return answer.command.empty() ? text
                                  : fmt::format("{}\nTo install:\n  {}\n", text, printable(answer.command));
}

Json answer_json(const WheelAnswer& answer, const Verdict& verdict) {
    Json document = report::verdict_json(verdict);
    document["folder"] = answer.house.folder();
    document["target"] = {{"python", answer.wanted.python.str()},
                          {"machine", answer.wanted.machine},
                          {"glibc", answer.wanted.glibc.str()}};
    document["command"] = answer.command.empty() ? Json() : Json(answer.command);
    Json& picked = document["picked"] = Json::array();
    for (const wheels::Wheel* wheel : answer.selection.picked) {
        picked.push_back(wheel->file);
    }
    Json& files = document["files"] = Json::array();
    for (const Row& row : rows_of(answer)) {
        files.push_back({{"file", row.file}, {"status", row.status}, {"reason", row.reason}});
    }
    return document;
}

Result<install::WheelQuestion> question_of(const Arguments& arguments) {
    const std::string profile = to_lower(trim(arguments.get("env")));
    if (profile.empty() || profile == "auto" || profile == "none" || arguments.words.size() > 1) {
        return failure(
            ErrorKind::invalid,
            "wheels needs a profile by name and at most one folder, as in: torch-env wheels --env cu121 DIR");
    }
    const std::optional<Version> torch = Version::parse(arguments.get("torch"));
    if (arguments.has("torch") && !torch) {
        return failure(ErrorKind::invalid, "--torch takes a release such as 2.3, not '{}'",
                       arguments.get("torch"));
    }
    const std::string machine = to_lower(trim(arguments.get("machine")));
    return install::WheelQuestion{join(arguments.words, ""), arguments.get("python"),
                                  machine == "arm64"   ? "aarch64"
                                  : machine == "amd64" ? "x86_64"
                                                       : machine,
                                  torch};
}

int list_wheels(const Arguments& arguments, Request request) {
    auto question = question_of(arguments);
    if (!question) {
        return usage_error(question.error().message);
    }
    request.command.clear();
    Session session(request);
    const Job job(session, session.here, std::move(request));
    question->with_modules = [&] {
        return pipeline::load_modules(session, session.here, job.request).environment;
    };
    const Result<WheelAnswer> answer = install::pick_wheels(job, *question);
    if (!answer) {
        return usage_error(answer.error().message);
    }
    const Verdict verdict = decide(answer->findings, {});
    if (arguments.has("json")) {
        print_output(report::json_text(answer_json(*answer, verdict)));
    } else {
        print_output(answer_text(*answer, arguments.has("all")));
    }
    print_report(report::job_report(verdict, {.subject = "the installation", .skip_option = ""}));
    return verdict.exit_code();
}

}  // namespace

Subcommand wheels_command() {
    std::vector<Option> options =
        shared_options({"env", "partition", "config", "topology", "sysroot", "json"});
    options.insert(
        options.end(),
        {{"python", "3.10|PROGRAM", "the Python to pick for (default: the one on PATH)"},
         {"machine", "aarch64|x86_64", "the nodes' architecture, where the site has no node facts"},
         {"torch", "RELEASE", "this release of torch, and not the newest"},
         {"all", "", "list every file, also those of other packages"}});
    return {"wheels", "Pick the PyTorch wheels in a folder that fit a profile", options, "DIR",
            with_request(list_wheels)};
}

}  // namespace torch_env::cli
