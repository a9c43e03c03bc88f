#include "base/url.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>

#include "base/text.hpp"

namespace cuvio::detail {
namespace {

constexpr auto nowhere = std::string_view::npos;
constexpr std::string_view separator = "://";
constexpr std::string_view mask = "***";

std::size_t start_of_authority(std::string_view url) {
  const std::size_t at = url.find(separator);
  return at == nowhere ? 0 : at + separator.size();
}

/// From after "://" to the path.
std::string_view authority_of(std::string_view url) {
  url.remove_prefix(start_of_authority(url));
  return url.substr(0, url.find_first_of("/?#"));
}

/// "example.com:8080" is, and "admin:1234" is not.
bool is_host_and_port(std::string_view authority) {
  const std::size_t colon = authority.rfind(':');
  if (colon == nowhere || authority.ends_with(']')) return true;
  const std::string_view host = authority.substr(0, colon);
  return authority.find_first_not_of("0123456789", colon + 1) == nowhere &&
         (host == "localhost" || host.find_first_of(".]") != nowhere);
}

bool names_a_secret(std::string_view key) {
  constexpr std::array signs{"pass", "pwd",  "token",      "secret",  "key",
                             "sig",  "auth", "credential", "streamid"};
  const std::string name = lower_case(std::string(key));
  return std::any_of(signs.begin(), signs.end(),
                     [&](const char* sign) { return name.find(sign) != nowhere; });
}

/// Some cameras take such parameters in the path, so the whole URL is searched.
void mask_parameters(std::string& url) {
  for (std::size_t equals = url.find('='); equals != nowhere; equals = url.find('=', equals + 1)) {
    const std::size_t key = url.find_last_of("/?&;", equals) + 1;
    if (!names_a_secret(std::string_view(url).substr(key, equals - key))) continue;
    const std::size_t end = std::min(url.find('&', equals), url.size());
    url.replace(equals + 1, end - equals - 1, mask);
  }
}

/// Whoever knows what follows the application's name in "rtmp://host/application/key" can publish there.
void mask_stream_key(std::string& url) {
  const std::size_t path = url.find('/', start_of_authority(url));
  if (path == nowhere) return;
  const std::size_t key = url.find_first_of("/?", path + 1);
  url.replace((key == nowhere ? path : key) + 1, nowhere, mask);
}

}  // namespace

std::string scheme_of(std::string_view text) {
  const std::size_t end = text.find(separator);
  if (end == nowhere) return {};
  std::string scheme = lower_case(std::string(text.substr(0, end)));
  return scheme.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789+") == nowhere ? scheme : "";
}

bool has_unescaped_password(std::string_view url) {
  const std::string_view authority = authority_of(url);
  const std::size_t colon = authority.rfind(':');
  return colon != nowhere && authority.find_first_of("@]") == nowhere && url.find('@') != nowhere &&
         authority.find_first_not_of("0123456789", colon + 1) != nowhere;
}

std::string without_secrets(std::string_view url) {
  std::string masked(url);
  const std::string_view authority = authority_of(url);
  if (authority.find('@') != nowhere || !is_host_and_port(authority)) {
    // People leave "/" and "@" in their passwords unescaped, so only the last "@" surely ends one.
    const std::size_t start = start_of_authority(url);
    const std::size_t end = url.rfind('@');
    const std::size_t colon = url.find(':', start);
    // A name with no password is a token.
    const std::size_t secret = colon < end ? colon + 1 : start;
    if (end != nowhere && end >= secret) masked.replace(secret, end - secret, mask);
  }
  mask_parameters(masked);
  if (scheme_of(url).starts_with("rtmp")) mask_stream_key(masked);
  return masked;
}

std::string with_urls_masked(std::string_view text) {
  std::string masked;
  for (std::size_t at = text.find(separator); at != nowhere; at = text.find(separator)) {
    const std::size_t end = std::min(text.find(' ', at), text.size());
    while (at > 0 && std::isalnum(static_cast<unsigned char>(text[at - 1])) != 0) --at;
    masked.append(text.substr(0, at)).append(without_secrets(text.substr(at, end - at)));
    text.remove_prefix(end);
  }
  return masked.append(text);
}

std::string unescaped(std::string_view text, std::string_view kept) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    unsigned char code = 0;
    const char* const digits = text.data() + at + 1;
    const bool is_escape = text[at] == '%' && at + 2 < text.size() &&
                           std::from_chars(digits, digits + 2, code, 16).ptr == digits + 2 && code != 0 &&
                           kept.find(static_cast<char>(code)) == std::string_view::npos;
    plain += is_escape ? static_cast<char>(code) : text[at];
    if (is_escape) at += 2;
  }
  return plain;
}

}  // namespace cuvio::detail
