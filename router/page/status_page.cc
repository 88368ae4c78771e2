#include "router/page/status_page.h"

#include <array>

namespace bloomgrid::router {
namespace {

struct Embedded {
  std::string_view name;
  std::string_view bytes;
};

constexpr auto kFiles = std::to_array<Embedded>({
#include "page_files.inc"
});

constexpr std::string_view kFolder = "/page/";

std::string_view content_type(std::string_view name) {
  if (name.ends_with(".js")) return "text/javascript; charset=utf-8";
  if (name.ends_with(".css")) return "text/css; charset=utf-8";
  if (name.ends_with(".svg")) return "image/svg+xml";
  return "text/html; charset=utf-8";
}

}  // namespace

std::optional<PageFile> find_page_file(std::string_view path) {
  for (const auto& [name, bytes] : kFiles) {
    const bool found = name == "index.html"
                           ? path == "/"
                           : path.starts_with(kFolder) && path.substr(kFolder.size()) == name;
    if (found) return PageFile{content_type(name), bytes};
  }
  return std::nullopt;
}

}  // namespace bloomgrid::router
