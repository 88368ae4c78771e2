#pragma once

#include <bloomgrid/answer.h>

#include <span>
#include <string>
#include <string_view>

#include "common/net/http_server.h"

namespace bloomgrid::router::http {

net::HttpResponse json_reply(std::string json, unsigned status = 200);

// The one shape of every error. `more` is further fields, each with a comma before it.
net::HttpResponse error_reply(const Error& error, std::string_view more = "");
// A kInvalid for which HTTP has a status of its own.
net::HttpResponse refusal(unsigned status, const std::string& cause);
net::HttpResponse wrong_method(std::string_view allowed);
Error no_such_path();
Error unknown_parameter(std::string_view name);

std::string_view word_for(Answer answer);

// What Answer::kFailed stands for. Among a body's lines it marks an empty one, since nothing is
// said of the lines from a failed one on.
enum class Gaps { kFailedKeys, kEmptyLines };
// "answers":[...]
std::string answers_field(std::span<const Answer> answers, Gaps gaps);
std::string answer_lines(std::span<const Answer> answers);

}  // namespace bloomgrid::router::http
