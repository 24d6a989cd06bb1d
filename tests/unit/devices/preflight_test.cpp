#include "devices/preflight_findings.hpp"
#include "support/catch.hpp"

using namespace torch_env;
using devices::RankReport;

namespace {

// Two ranks on each of gpu1 to gpu3.
devices::PreflightOutcome six_ranks_at(RankReport::Stage stage) {
    devices::PreflightOutcome outcome{.backend = "nccl",
                                      .interface_variable = "NCCL_SOCKET_IFNAME",
                                      .ranks = 6,
                                      .tasks_on_nodes = {{"gpu1", 2}, {"gpu2", 2}, {"gpu3", 2}},
                                      .seconds = 60};
    for (int rank = 0; rank < outcome.ranks; ++rank) {
        outcome.reports.push_back({.rank = rank,
                                   .node = fmt::format("gpu{}", rank / 2 + 1),
                                   .interface = "ib0",
                                   .stage = stage,
                                   .seconds = 0.002});
    }
    return outcome;
}

std::string first_fix_of(const devices::PreflightOutcome& outcome) {
    return devices::preflight_failure(outcome).fixes.at(0).action.command;
}

}  // namespace

TEST_CASE("a rank that died is blamed, and not those that lost it") {
    auto outcome = six_ranks_at(RankReport::reduce);
    outcome.reports[0].error = outcome.reports[4].error = "connection reset";
    outcome.reports[4].died = true;
    CHECK(devices::preflight_failure(outcome).summary == "rank 4 on gpu3 died in the all-reduce over nccl");
    CHECK(first_fix_of(outcome) == "--exclude=gpu3");
}

TEST_CASE("the node on another interface is blamed, whichever side has the error") {
    auto outcome = six_ranks_at(RankReport::reduce);
    outcome.reports[0].error = "no route to host";
    outcome.reports[2].interface = outcome.reports[3].interface = "docker0";
    CHECK(first_fix_of(outcome) == "--exclude=gpu2");
}

TEST_CASE("a hang that all ranks share is no node's") {
    auto outcome = six_ranks_at(RankReport::reduce);
    CHECK(first_fix_of(outcome) == "export NCCL_SOCKET_IFNAME=NAME");
    CHECK(devices::preflight_failure(outcome).is_grave());
    outcome.may_set_interface = true;
    CHECK_FALSE(devices::preflight_failure(outcome).is_grave());
}

TEST_CASE("a lone task needs its kernel, but the network only under a launcher") {
    auto outcome = six_ranks_at(RankReport::reduce);
    outcome.ranks = 1;
    outcome.reports.resize(1);
    CHECK_FALSE(devices::preflight_failure(outcome).is_grave());
    outcome.has_launcher = true;
    CHECK(devices::preflight_failure(outcome).is_grave());
    outcome.has_launcher = false;
    outcome.reports[0].stage = RankReport::kernel;
    CHECK(devices::preflight_failure(outcome).is_grave());
}

TEST_CASE("the node of a missing rank is known by its count of tasks") {
    auto outcome = six_ranks_at(RankReport::join);
    outcome.reports.erase(outcome.reports.begin() + 3);
    CHECK(devices::preflight_failure(outcome).summary ==
          "rank 3 on gpu2 did not reach the preflight within 60 s");
}

TEST_CASE("only a rank that is far slower is warned of") {
    auto outcome = six_ranks_at(RankReport::done);
    outcome.reports[5].seconds = 0.009;
    CHECK(devices::preflight_success(outcome).found.size() == 1);
    outcome.reports[5].seconds = 0.02;
    CHECK(devices::preflight_success(outcome).found.at(1).fixes.at(0).action.command == "--exclude=gpu3");
}
