#include "router/http/replies.h"

#include <fmt/core.h>

#include <array>
#include <boost/json/serialize.hpp>
#include <cstring>

#include "common/base/error_names.h"
#include "common/base/units.h"
#include "common/json/json.h"

namespace bloomgrid::router::http {
namespace {

// By ErrorCode's number.
constexpr auto kStatuses =
    std::to_array<unsigned>({400, 404, 409, 409, 503, 503, 503, 507, 500, 500, 503, 401, 403, 500});
static_assert(kStatuses.size() == kErrorNames.size());

// By Answer's.
constexpr auto kWords =
    std::to_array<std::string_view>({"failed", "no", "maybe", "new", "seen", "stored"});

// Writes each answer's word between `before` and `after`, with one move and no branch.
class Speller {
 public:
  constexpr Speller(std::string_view before, std::string_view after, Gaps gaps) {
    for (std::size_t i = 0; i < kWords.size(); ++i) {
      const std::string_view word = i == 0 && gaps == Gaps::kEmptyLines ? "" : kWords[i];
      for (const std::string_view part : {before, word, after}) {
        for (const char c : part) texts_[i][sizes_[i]++] = c;
      }
    }
  }

  void append(std::span<const Answer> answers, std::string& text) const {
    std::size_t size = text.size();
    for (const Answer answer : answers) size += sizes_[static_cast<std::size_t>(answer)];
    const std::size_t start = text.size();
    text.resize(size + kRoom);
    char* out = &text[start];
    for (const Answer answer : answers) {
      std::memcpy(out, texts_[static_cast<std::size_t>(answer)].data(), kRoom);
      out += sizes_[static_cast<std::size_t>(answer)];
    }
    text.resize(size);
  }

 private:
  static constexpr std::size_t kRoom = 16;
  std::array<std::array<char, kRoom>, kWords.size()> texts_{};
  std::array<std::size_t, kWords.size()> sizes_{};
};

}  // namespace

net::HttpResponse json_reply(std::string json, unsigned status) {
  return {.status = status, .content_type = "application/json", .body = std::move(json)};
}

net::HttpResponse error_reply(const Error& error, std::string_view more) {
  // A newer node may send a code that is not known here.
  const auto number = static_cast<std::size_t>(error.code());
  const std::size_t kind = std::min<std::size_t>(number, kStatuses.size() - 1);
  const boost::json::object json = {{"code", kErrorNames[kind]},
                                    {"message", as_unicode(error.what())}};
  net::HttpResponse reply = json_reply(
      fmt::format("{{\"error\":{}{}}}\n", boost::json::serialize(json), more), kStatuses[kind]);
  if (is_passing(error.code())) reply.headers = "Retry-After: 1\r\n";
  if (error.code() == ErrorCode::kUnauthenticated) reply.headers = "WWW-Authenticate: Bearer\r\n";
  return reply;
}

net::HttpResponse refusal(unsigned status, const std::string& cause) {
  net::HttpResponse reply = error_reply({ErrorCode::kInvalid, cause});
  reply.status = status;
  return reply;
}

net::HttpResponse wrong_method(std::string_view allowed) {
  net::HttpResponse reply = refusal(405, fmt::format("this path takes {}", allowed));
  reply.headers = fmt::format("Allow: {}\r\n", allowed);
  return reply;
}

Error no_such_path() { return {ErrorCode::kNotFound, "no such path"}; }

Error unknown_parameter(std::string_view name) {
  return {ErrorCode::kInvalid, "unknown query parameter " + quote(name)};
}

std::string_view word_for(Answer answer) { return kWords.at(static_cast<std::size_t>(answer)); }

std::string answers_field(std::span<const Answer> answers, Gaps gaps) {
  static constexpr Speller kOfKeys("\"", "\",", Gaps::kFailedKeys);
  static constexpr Speller kOfLines("\"", "\",", Gaps::kEmptyLines);
  std::string text = R"("answers":[)";
  (gaps == Gaps::kFailedKeys ? kOfKeys : kOfLines).append(answers, text);
  if (!answers.empty()) text.pop_back();
  return std::move(text) + ']';
}

std::string answer_lines(std::span<const Answer> answers) {
  static constexpr Speller kSpeller("", "\n", Gaps::kEmptyLines);
  std::string text;
  kSpeller.append(answers, text);
  return text;
}

}  // namespace bloomgrid::router::http
