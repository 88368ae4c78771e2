#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

// Tokens as files and environment variables hold them: one on each line. No message shows one.
namespace bloomgrid {

// The lines, less a byte order mark, surrounding space, blank lines and those that start with '#'.
std::vector<std::string> token_lines(std::string_view text);

// At least one token. Throws kInvalid, naming `source`, if there is none or one is unfit.
std::vector<std::string> parse_tokens(std::string_view text, std::string_view source);
std::vector<std::string> read_tokens(const std::filesystem::path& file);

std::string random_token();

}  // namespace bloomgrid
