#pragma once

#include <string>
#include <string_view>

namespace cuvio::detail {

/// In lower case. Empty unless `text` begins like "rtsp://".
std::string scheme_of(std::string_view text);

/// Whether the URL has a password with a "/", "?" or "#" in it, by which the user's name reads as the host.
bool has_unescaped_password(std::string_view url);

/// The URL with "***" for its password, and for the values of parameters such as "token=", and for the stream
/// key that ends an RTMP URL.
std::string without_secrets(std::string_view url);

/// The same for each URL in a line of text.
std::string with_urls_masked(std::string_view text);

/// Undoes percent escapes, but for those of a null byte and of the characters in `kept`.
std::string unescaped(std::string_view text, std::string_view kept = "");

}  // namespace cuvio::detail
