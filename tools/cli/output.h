#pragma once

#include <cstdint>
#include <exception>
#include <string>
#include <string_view>
#include <vector>

// Results go to stdout; everything said about them goes to stderr.
namespace bloomgrid::tools {

// Whoever read stdout has gone, as `head` does. The program ends without a message.
struct OutputClosed : std::exception {};

// Writes all of `text` to stdout, unbuffered. Throws OutputClosed, or kStorage.
void print(std::string_view text);

// Prints rows with their columns lined up.
using Table = std::vector<std::vector<std::string>>;
void print_table(const Table& rows);

// Writes "bloomgrid: MESSAGE" to stderr.
void tell(std::string_view message);

// Writes `text` to stderr as it is. A failure is ignored: there is nowhere left to report it.
void print_aside(std::string_view text);

// "0.2%", or "1e-09" where a percentage would be all zeros.
std::string format_percent(double share);
// "1 key", "1,000 keys".
std::string count_of(std::uint64_t count, std::string_view noun);

}  // namespace bloomgrid::tools
