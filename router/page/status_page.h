#pragma once

#include <optional>
#include <string_view>

namespace bloomgrid::router {

struct PageFile {
  std::string_view content_type;
  std::string_view bytes;
};

// The status page's file at this path, if any; the page itself is at "/". The files hold no data.
// They need no more than the policy "default-src 'self'".
std::optional<PageFile> find_page_file(std::string_view path);

}  // namespace bloomgrid::router
