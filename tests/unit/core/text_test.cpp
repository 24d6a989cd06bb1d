#include "core/text.hpp"

#include <nlohmann/json.hpp>

#include "core/environment.hpp"
#include "core/printable.hpp"
#include "core/process.hpp"
#include "core/protocol.hpp"
#include "core/version.hpp"
#include "core/wire.hpp"
#include "support/catch.hpp"

using namespace torch_env;

namespace {

std::string every_byte() {
    std::string bytes;
    for (int value = 1; value < 256; ++value) {
        bytes += static_cast<char>(value);
    }
    return bytes;
}

}  // namespace

TEST_CASE("lines are read as editors save them") {
    CHECK(split_lines("\xEF\xBB\xBFone\r\n\r\ntwo") == Strings{"one", "", "two"});
}

TEST_CASE("a number is the whole of its text") {
    CHECK(parse_integer("-12") == -12);
    for (const char* text : {"", "12x", "1.5", "99999999999999999999"}) {
        CHECK_FALSE(parse_integer(text));
    }
}

TEST_CASE("versions compare by number") {
    CHECK(Version::parse("12.1") == Version::parse("12.1.0"));
    CHECK(Version::parse("3.4.9") < Version::parse("3.4.29"));
    CHECK(Version::parse("2.3.0+cu121").value().str() == "2.3.0");
    CHECK_FALSE(Version::parse("latest"));
}

TEST_CASE("the nearest names come first") {
    CHECK(nearest_names("cu12.1", {"cpu", "cu118", "cu121"}, 2) == Strings{"cu121", "cu118"});
}

TEST_CASE("a quoted word comes out of a real shell unchanged") {
    for (const std::string& word :
         Strings{"", "a b", "it's", "$(exit 1)", "~", "*", "a\nb", "\\t'\t1", every_byte()}) {
        const auto run = run_process({{"/bin/bash", "-c", "printf %s " + printable(shell_quote(word))}},
                                     Deadline::in(std::chrono::seconds(60)));
        CHECK(run.value().output == word);
    }
}

TEST_CASE("printable text can neither start a line nor steer a terminal") {
    CHECK(printable("a\nb\x1b[2J") == "a\\x0ab\\x1b[2J");
    CHECK(printable("\xff/\xc2\x9b") == "\\xff/\\xc2\\x9b");
    CHECK(printable("/home/李/tôrch") == "/home/李/tôrch");
    // A surrogate, an overlong slash, a code beyond Unicode, and a character cut short.
    CHECK(printable("\xed\xa0\x80\xc0\xaf😀\xf4\x90\x80\x80\xe6\x9d") ==
          "\\xed\\xa0\\x80\\xc0\\xaf😀\\xf4\\x90\\x80\\x80\\xe6\\x9d");
}

TEST_CASE("UTF-16 is read in either byte order") {
    using namespace std::string_literals;
    CHECK(from_utf16("\xFF\xFE\xE9\0\x3D\xD8\0\xDE"s) == "é😀");
    CHECK(from_utf16("\xFE\xFF\0\xE9\xD8\x3D\xDE\0"s) == "é😀");
    CHECK_FALSE(from_utf16("\xFF\xFEx\0y"s));
}

TEST_CASE("any bytes cross the wire, on one line") {
    const Patch patch = {{"SET", every_byte()}, {"UNSET", std::nullopt}, {"\xff", ""}};
    const std::string line = wire::encode(wire::from_patch(patch));
    CHECK(printable(line) == line);
    CHECK(wire::to_patch(wire::decode(line).value()) == patch);
}

TEST_CASE("an answer survives the trip to the plugin, and rubbish is no answer") {
    const protocol::Answer sent{true, 78, every_byte(), {{"A", "1"}, {"B", std::nullopt}}, {3, 1025}};
    const protocol::Answer received = protocol::decode_answer(protocol::encode(sent)).value();
    CHECK((received.complete && received.exit_code == 78 && received.report == sent.report));
    CHECK((received.changes == sent.changes && received.cpus == sent.cpus));
    for (const char* line : {"", "rubbish", "[]", "{}", R"({"complete": "yes"})"}) {
        CHECK_FALSE(protocol::decode_answer(line));
    }
}

TEST_CASE("the wire's JSON is that of a JSON library") {
    const Json value = Json::parse(R"({"a": [1, -2.5, true, null, {}, []], "b\n": {"c": "\"\\/\t\u0001"}})");
    CHECK(wire::encode(value) == value.dump());
    CHECK(wire::decode(value.dump(2)) == value);
    for (const std::string& text : Strings{"", "[1,]", "[,1]", "[1 2]", "{\"a\"}", "{\"a\":}", "\"a", "\"\\",
                                           "\"\\u00\"", "nul", "1 2", std::string(100000, '[')}) {
        CHECK_FALSE(wire::decode(text));
    }
}

TEST_CASE("the plugin of release 0.2.0 is understood, and words and colours for itself") {
    const protocol::Question question =
        protocol::decode_question(
            R"({"command":["caf\u00c3\u00a9"],"config":"/s.lua","environment":["TERM=xterm"],"job":{},"local_rank":1,)"
            R"("local_tasks":2,"mistake":"a clause","mode":"warn","occasion":"step","options":{"torch-env":"cpu"},)"
            R"("seconds":180,"of_a_later_release":[{"a":0.5}]})")
            .value();
    CHECK((question.command == Strings{"café"} && question.options.at("torch-env") == "cpu"));
    CHECK((question.local_rank == 1 && question.seconds == 180 && question.mistake == "a clause"));
    CHECK(Json::parse(
              protocol::reply_to(question, {true, 78, "error[a.b]: c\n", {{"A", std::nullopt}}, {3}})) ==
          Json::parse(
              R"({"changes":{"A":null},"complete":true,"cpus":[3],"exit_code":78,"job":{},)"
              R"("ends_step":true,"lacks_mark":false,"reason_to_move":"","report":"error[a.b]: c\n"})"));
}

TEST_CASE("an environment's changes turn it into the later one") {
    const Environment before = Environment::from_entries({"KEPT=1", "GONE=1", "PATH=/a:/b", "KEPT=2"});
    Environment after = before;
    after.unset("GONE");
    after.prepend("PATH", "/b");
    after.append("NEW", "/c");
    CHECK(before.get("KEPT") == "1");
    CHECK(before.changes_to(after) == Patch{{"GONE", std::nullopt}, {"NEW", "/c"}, {"PATH", "/b:/a"}});
}
